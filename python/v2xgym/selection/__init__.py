"""MQSM's utility of a network to a vehicle: fuzzy AHP, entropy weights and TOPSIS, in NumPy."""
