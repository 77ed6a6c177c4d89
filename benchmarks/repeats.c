/* Hedge against coins, one repeat after another, on PCG64's draws. */
#include <math.h>
#include <stdint.h>

static inline double uniform(__uint128_t *state) {
    *state = *state * ((__uint128_t)0x2360ED051FC65DA4 << 64 | 0x4385DF649FCCF645) + 1;
    uint64_t bits = (uint64_t)(*state >> 64) ^ (uint64_t)*state;
    unsigned turn = *state >> 122;
    return (int64_t)((bits >> turn | bits << (-turn & 63)) >> 11) * 0x1p-53;
}

void hedge(long width, long repeats, long rounds, long record, double eta, const double *means,
           double *curves) {
    __uint128_t state = 12345;
    double totals[width], losses[width];
    for (long repeat = 0; repeat < repeats; repeat++) {
        double paid = 0, least = 0;
        for (long i = 0; i < width; i++) totals[i] = 0;
        for (long row = 0; row < record; row++) {
            for (long t = 0; t < rounds / record; t++) {
                double mass = 0, cost = 0;
                for (long i = 0; i < width; i++) losses[i] = uniform(&state) < means[i];
                for (long i = 0; i < width; i++) {
                    double weight = exp(-eta * (totals[i] - least));
                    mass += weight;
                    cost += weight * losses[i];
                    totals[i] += losses[i];
                }
                paid += cost / mass;
                least = totals[0];
                for (long i = 1; i < width; i++) least = fmin(least, totals[i]);
            }
            curves[repeat * record + row] = paid - least;
        }
    }
}
