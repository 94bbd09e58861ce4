# Prometheus recording rules that turn the pools of all replicas into a replica count.
# Replicas of one service are those that share `namespace` and `job`. The rules run in this order.
groups:
  - name: littlepool-replicas
    rules:
      - record: littlepool:replicas:current
        expr: count by (namespace, job, pool) (littlepool_workers)

      # The replicas that would hold the wanted workers within each one's maximum. A backlog can
      # make a pool want any number, so one replica asks for two at most.
      #
      # A pool never wants fewer than its minimum. There it is judged by its load instead, with the
      # headroom of square-root staffing: load + 3 sqrt(load) workers make about 0.2% of tasks wait.
      - record: littlepool:replicas:for_workers
        expr: |
          sum by (namespace, job, pool) (
            clamp_max(
              (
                (
                  avg_over_time(littlepool_recent_offered_load[1m])
                    + 3 * sqrt(avg_over_time(littlepool_recent_offered_load[1m]))
                  < littlepool_min_workers
                  and avg_over_time(littlepool_wanted_workers[1m]) <= littlepool_min_workers
                )
                or avg_over_time(littlepool_wanted_workers[1m])
              ) / littlepool_max_workers,
              2
            )
          )

      # More replicas only add to the queue at a dependency that is saturated (downstream) or has
      # hung (stalled). This has a series for each kind that waits for one, and one for the pool.
      - record: littlepool:replicas:at_dependency
        expr: |
          max by (namespace, job, pool, kind) (
            max_over_time(littlepool_kind_limit{limit=~"downstream|stalled"}[2m]) == 1
            or max_over_time(littlepool_kind_finding{cause="stalled"}[2m]) == 1
            or max_over_time(littlepool_limit{limit=~"downstream|stalled"}[2m]) == 1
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

      # The cores that one replica used when it was last at its CPU limit.
      - record: littlepool:replicas:cores_each
        expr: |
          (
            avg by (namespace, job, pool) (
              rate(littlepool_process_cpu_seconds_total[1m]) > 0
              and ignoring (limit) avg_over_time(littlepool_limit{limit="cpu"}[1m]) > 0.5
            )
            or littlepool:replicas:cores_each
          )
          and littlepool:replicas:current

      # Replicas that were added for CPU stay while fewer would use over 80% of that. This adds none.
      - record: littlepool:replicas:kept_for_cpu
        expr: |
          sum by (namespace, job, pool) (rate(littlepool_process_cpu_seconds_total[1m]))
            / (0.8 * littlepool:replicas:cores_each) < littlepool:replicas:current
          or littlepool:replicas:current and littlepool:replicas:cores_each

      # While one kind waits for a dependency, another may lack CPU or workers. The first kind's
      # backlog distorts the pool's load, so each such replica asks for the smallest step. A kind
      # that is late only because a stalled one holds the workers asks for none.
      - record: littlepool:replicas:more_for_other_kinds
        expr: |
          0.25 * count by (namespace, job, pool) (
            count without (kind, limit) (
              avg_over_time(littlepool_kind_limit{limit=~"cpu|maximum"}[1m]) > 0.5
              unless on (namespace, job, pool, kind) littlepool:replicas:at_dependency
              unless ignoring (limit, cause) (
                max_over_time(littlepool_kind_finding{cause="late"}[1m]) == 1
                and ignoring (kind, cause) max_over_time(littlepool_finding{cause="stalled"}[1m]) == 1
              )
            )
          )
          and on (namespace, job, pool) littlepool:replicas:at_dependency

      # The count to keep while a dependency is the only limit. It repeats its own last value, so
      # that it does not follow a rollout's extra pods. It starts at the current count, or at the
      # most that was wanted lately if that is less: a rollout may be under way already.
      - record: littlepool:replicas:held
        expr: |
          (
            littlepool:replicas:held
            or max_over_time(littlepool:replicas:wanted[5m]) < littlepool:replicas:current
            or littlepool:replicas:current
          )
          and on (namespace, job, pool) littlepool:replicas:at_dependency
          unless littlepool:replicas:more_for_other_kinds

      - record: littlepool:replicas:asked
        expr: |
          ceil(
            littlepool:replicas:held
            or (littlepool:replicas:current + littlepool:replicas:more_for_other_kinds)
            or (littlepool:replicas:current + littlepool:replicas:more_for_cpu)
            or littlepool:replicas:kept_for_cpu > clamp_min(littlepool:replicas:for_workers, 1)
            or clamp_min(littlepool:replicas:for_workers, 1)
          )

      # A replica may not see that a dependency which it shares with many others is saturated: with
      # more workers it gets a larger share, so it reports `maximum`. A rise of the replicas does
      # show it, as longer runs. So the rules from here to `useful` compare before and after a rise.
      # The mean of fewer than 300 runs is too noisy for that.
      - record: littlepool:replicas:throughput
        expr: sum by (namespace, job, pool) (rate(littlepool_run_time_seconds_count[1m])) > 5

      - record: littlepool:replicas:run_time
        expr: |
          sum by (namespace, job, pool) (rate(littlepool_run_time_seconds_sum[1m]))
            / littlepool:replicas:throughput

      # Only a whole minute of overload is a baseline. A dependency that has just become slower also
      # makes runs longer, and more replicas do help with that.
      - record: littlepool:replicas:baseline_run_time
        expr: |
          littlepool:replicas:run_time
          and (
            avg by (namespace, job, pool) (min_over_time(littlepool_limit{limit="maximum"}[1m])) >= 0.5
            or sum by (namespace, job, pool) (rate(littlepool_runs_over_target_total[1m]))
              > 0.9 * littlepool:replicas:throughput
          )

      - record: littlepool:replicas:baseline
        expr: littlepool:replicas:current and littlepool:replicas:baseline_run_time

      - record: littlepool:replicas:slowdown
        expr: littlepool:replicas:run_time / min_over_time(littlepool:replicas:baseline_run_time[2m])

      # The throughput after a rise that added more to run time than to throughput. Changes of less
      # than a quarter may be chance.
      - record: littlepool:replicas:saturated_throughput
        expr: |
          littlepool:replicas:throughput
          and littlepool:replicas:slowdown >= 1.25 > sqrt(
            littlepool:replicas:current / min_over_time(littlepool:replicas:baseline[2m]) >= 1.25
          )

      # The replicas that would give that throughput at the earlier run time, and no fewer than before.
      - record: littlepool:replicas:at_saturation
        expr: |
          (
            ceil(littlepool:replicas:current / littlepool:replicas:slowdown)
              > min_over_time(littlepool:replicas:baseline[2m])
            or min_over_time(littlepool:replicas:baseline[2m])
          )
          and littlepool:replicas:saturated_throughput

      # The least such count, for 15 minutes. It ends sooner if throughput rises, as when new
      # replicas have warmed up or the dependency has recovered. It never undoes a rise for other work.
      - record: littlepool:replicas:useful
        expr: |
          (
            littlepool:replicas:at_saturation < littlepool:replicas:useful
            or littlepool:replicas:useful
            or littlepool:replicas:at_saturation
          )
          and littlepool:replicas:throughput
            < 1.25 * max_over_time(littlepool:replicas:saturated_throughput[15m])
          unless max_over_time(littlepool:replicas:more_for_cpu[5m])
          unless max_over_time(littlepool:replicas:more_for_other_kinds[5m])

      - record: littlepool:replicas:needed
        expr: littlepool:replicas:useful < littlepool:replicas:asked or littlepool:replicas:asked

      # Kubernetes's autoscaler ignores a change of up to 10%, so a rise is made larger than that.
      - record: littlepool:replicas:wanted
        expr: |
          (
            floor(littlepool:replicas:current * 11 / 10) + 1 > littlepool:replicas:needed
            and littlepool:replicas:needed > littlepool:replicas:current
            unless littlepool:replicas:held
          )
          or littlepool:replicas:needed
