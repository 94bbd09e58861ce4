//! Rate limits, shedding and the circuit breaker.
