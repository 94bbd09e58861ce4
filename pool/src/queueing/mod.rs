//! Queueing theory: Little's law, Erlang B and C, M/M/s and M/M/s/K.
