# Prometheus recording rules that turn the pools of all replicas into a replica count.
# Replicas of one service are those that share `namespace` and `job`.
groups:
  - name: littlepool-replicas
    rules:
      - record: littlepool:replicas:current
        expr: count by (namespace, job, pool) (littlepool_workers)

      # The replicas that would hold the wanted workers within each one's maximum. A backlog can
      # make a pool want any number, so one replica asks for two at most.
      - record: littlepool:replicas:for_workers
        expr: |
          sum by (namespace, job, pool) (
            clamp_max(avg_over_time(littlepool_wanted_workers[1m]) / littlepool_max_workers, 2)
          )

      # A pool at its CPU limit wants no more workers, so it is judged by the load that it is
      # offered and cannot serve. Clients that wait their turn hide that load, hence the floor.
      - record: littlepool:replicas:more_for_cpu
        expr: |
          sum by (namespace, job, pool) (
            clamp(
              littlepool_recent_offered_load
                / clamp_min(littlepool_recent_utilization * littlepool_workers, 1) - 1,
              0.25, 1
            )
            and ignoring (limit) avg_over_time(littlepool_limit{limit="cpu"}[1m]) > 0.5
          )

      # The first case that applies. More replicas only add to the queue at a dependency that is
      # saturated (downstream) or has hung (stalled), so either holds the count where it is.
      - record: littlepool:replicas:wanted
        expr: |
          ceil(
            (
              littlepool:replicas:current
              and on (namespace, job, pool)
              max_over_time(littlepool_limit{limit=~"downstream|stalled"}[2m]) == 1
            )
            or (littlepool:replicas:current + littlepool:replicas:more_for_cpu)
            or clamp_min(littlepool:replicas:for_workers, 1)
          )
