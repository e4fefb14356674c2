"""Other period finders on one curve: each gives its best frequency and that peak's score."""

import numpy as np

MIN_PERIOD, MAX_PERIOD, OVERSAMPLE = 0.05, 1000.0, 5


def grid(time):
    return np.arange(1 / MAX_PERIOD, 1 / MIN_PERIOD, 1 / (OVERSAMPLE * np.ptp(time)))


def nifty(time, mag, magerr):
    import nifty_ls

    frequency = grid(time)
    limits = {"fmin": frequency[0], "fmax": frequency[-1], "Nf": len(frequency)}
    power = nifty_ls.lombscargle(time - time[0], mag, magerr, nthreads=1, **limits).power
    best = np.nanargmax(power)
    return frequency[best], -len(time) * np.log1p(-min(power[best], 1 - 1e-12))


def p4j(time, mag, magerr, harmonics=3):
    import P4J

    search, step = P4J.periodogram(method="MHAOV"), 1 / (OVERSAMPLE * np.ptp(time))
    search.set_data(time - time[0], mag, magerr, Nharmonics=harmonics)
    search.frequency_grid_evaluation(1 / MAX_PERIOD, 1 / MIN_PERIOD, step)
    search.finetune_best_frequencies(step / 10, 10)
    return tuple(each[0] for each in search.get_best_frequencies())


def fpwperiodic(time, mag, magerr):
    import fpw

    frequency, centred = grid(time), mag - np.average(mag, weights=magerr**-2)
    power = fpw.run_fpw(time - time[0], centred, np.array(magerr), frequency, 10)
    best = np.nanargmax(power)
    return frequency[best], power[best] / np.mean((centred / magerr) ** 2)


PEERS = {"nifty-ls": nifty, "P4J MHAOV": p4j, "fpwperiodic": fpwperiodic}
