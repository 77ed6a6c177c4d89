"""Training. Nothing here can make a certificate false, only loose."""
