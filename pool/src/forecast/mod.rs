//! Arrival-rate forecasters.
