//! Prometheus metrics and a live page for littlepool.
