"""What a plugin is: the base classes that plugin authors extend."""
