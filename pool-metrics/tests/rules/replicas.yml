# Run with `promtool test rules`.
rule_files:
  - ../../deploy/replicas.yml
evaluation_interval: 30s
tests:
  - name: replicas fall when fewer would hold the wanted workers
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 20x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 20x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 20x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 20x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: 20x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="c",pool="db"}', values: 20x10 }
      - { series: 'littlepool_max_workers{job="api",instance="c",pool="db"}', values: 50x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]

  - name: an idle service keeps one replica
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 0x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 0x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 0x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 0x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]

  - name: replicas rise with the wanted workers
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 70x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 70x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="maximum"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]

  - name: a backlog at most doubles the replicas
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 9000x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 9000x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="maximum"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 4 }]

  - name: replicas rise at the CPU limit with the load that they cannot serve
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 512x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="a",pool="db"}', values: 8x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="a",pool="db"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 512x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="b",pool="db"}', values: 8x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="b",pool="db"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 4 }]

  - name: replicas rise at the CPU limit when clients wait their turn
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 512x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="a",pool="db"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 512x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="b",pool="db"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]

  - name: one replica at its CPU limit is not outweighed by the others
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 512x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="a",pool="db"}', values: 4x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="a",pool="db"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 2x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 2x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 512x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]

  - name: replicas hold when any finds a dependency saturated, also while it probes
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 12x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 12x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="downstream"}', values: 1x8 0 0 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 400x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="maximum"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: 4x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="c",pool="db"}', values: 4x10 }
      - { series: 'littlepool_max_workers{job="api",instance="c",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="c",pool="db",limit="cpu"}', values: 1x10 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="c",pool="db"}', values: 8x10 }
      - { series: 'littlepool_recent_utilization{job="api",instance="c",pool="db"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]

  - name: replicas hold when a dependency has hung
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 400x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="stalled"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 400x10 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="stalled"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]

  - name: fixed pools want fewer replicas when idle, and more when short
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 16x30 }
      - { series: 'littlepool_min_workers{job="api",instance="a",pool="db"}', values: 16x30 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 16x30 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 16x20 24x9 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="a",pool="db"}', values: 0x5 4x4 12x9 20x9 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 16x30 }
      - { series: 'littlepool_min_workers{job="api",instance="b",pool="db"}', values: 16x30 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 16x30 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 16x20 24x9 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="b",pool="db"}', values: 0x5 4x4 12x9 20x9 }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: 16x30 }
      - { series: 'littlepool_min_workers{job="api",instance="c",pool="db"}', values: 16x30 }
      - { series: 'littlepool_max_workers{job="api",instance="c",pool="db"}', values: 16x30 }
      - { series: 'littlepool_wanted_workers{job="api",instance="c",pool="db"}', values: 16x20 24x9 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="c",pool="db"}', values: 0x5 4x4 12x9 20x9 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 2m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]
      - expr: littlepool:replicas:wanted
        eval_time: 10m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]
      - expr: littlepool:replicas:wanted
        eval_time: 15m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 5 }]

  - name: a hold does not follow a rollout's pods up or down, and ends with the limit
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 12x40 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 12x40 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x40 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="downstream"}', values: 1x29 0x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 12x9 stale }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: _x6 12x9 stale }
      - { series: 'littlepool_workers{job="api",instance="d",pool="db"}', values: _x6 12x3 stale _x10 12x19 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 2m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]
      - expr: littlepool:replicas:wanted
        eval_time: 4m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]
      - expr: littlepool:replicas:wanted
        eval_time: 9m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]
      - expr: littlepool:replicas:wanted
        eval_time: 14m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]
      - expr: littlepool:replicas:wanted
        eval_time: 19m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]

  - name: a hold that begins during a rollout leaves out the extra pods
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 40x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 40x7 25x12 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x20 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="downstream"}', values: 0x11 1x8 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 40x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 40x7 25x12 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x20 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="downstream"}', values: 0x11 1x8 }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: _x8 25x12 }
      - { series: 'littlepool_wanted_workers{job="api",instance="c",pool="db"}', values: _x8 25x12 }
      - { series: 'littlepool_max_workers{job="api",instance="c",pool="db"}', values: _x8 50x12 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 3m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]
      - expr: littlepool:replicas:wanted
        eval_time: 9m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]

  - name: a kind at a dependency does not stop scaling for one that lacks CPU, and the new count is held
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 14x30 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="downstream"}', values: 1x30 }
      - { series: 'littlepool_kind_limit{job="api",instance="a",pool="db",kind="load_user",limit="downstream"}', values: 1x30 }
      - { series: 'littlepool_kind_limit{job="api",instance="a",pool="db",kind="resize",limit="cpu"}', values: 0x7 1x7 0x14 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 14x30 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="downstream"}', values: 1x30 }
      - { series: 'littlepool_kind_limit{job="api",instance="b",pool="db",kind="load_user",limit="downstream"}', values: 1x30 }
      - { series: 'littlepool_kind_limit{job="api",instance="b",pool="db",kind="resize",limit="cpu"}', values: 0x7 1x7 0x14 }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: _x16 14x14 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 3m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]
      - expr: littlepool:replicas:wanted
        eval_time: 7m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]
      - expr: littlepool:replicas:wanted
        eval_time: 14m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]

  - name: nor for one that lacks workers
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_kind_limit{job="api",instance="a",pool="db",kind="load_user",limit="downstream"}', values: 1x10 }
      - { series: 'littlepool_kind_limit{job="api",instance="a",pool="db",kind="upload",limit="maximum"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]

  - name: replicas hold when the kind that lacks CPU in one waits for a dependency in another
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 12x10 }
      - { series: 'littlepool_kind_limit{job="api",instance="a",pool="db",kind="load_user",limit="downstream"}', values: 1x10 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 4x10 }
      - { series: 'littlepool_kind_limit{job="api",instance="b",pool="db",kind="load_user",limit="cpu"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]

  - name: a rise is larger than the autoscaler's tolerance, and a steady count is left alone
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 50x20 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 50x20 }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: 50x20 }
      - { series: 'littlepool_workers{job="api",instance="d",pool="db"}', values: 50x20 }
      - { series: 'littlepool_workers{job="api",instance="e",pool="db"}', values: 50x20 }
      - { series: 'littlepool_workers{job="api",instance="f",pool="db"}', values: 50x20 }
      - { series: 'littlepool_workers{job="api",instance="g",pool="db"}', values: 50x20 }
      - { series: 'littlepool_workers{job="api",instance="h",pool="db"}', values: 50x20 }
      - { series: 'littlepool_workers{job="api",instance="i",pool="db"}', values: 50x20 }
      - { series: 'littlepool_workers{job="api",instance="j",pool="db"}', values: 50x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 50x20 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 50x20 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 50x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="c",pool="db"}', values: 50x20 }
      - { series: 'littlepool_max_workers{job="api",instance="c",pool="db"}', values: 50x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="d",pool="db"}', values: 50x20 }
      - { series: 'littlepool_max_workers{job="api",instance="d",pool="db"}', values: 50x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="e",pool="db"}', values: 50x20 }
      - { series: 'littlepool_max_workers{job="api",instance="e",pool="db"}', values: 50x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="f",pool="db"}', values: 50x20 }
      - { series: 'littlepool_max_workers{job="api",instance="f",pool="db"}', values: 50x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="g",pool="db"}', values: 50x20 }
      - { series: 'littlepool_max_workers{job="api",instance="g",pool="db"}', values: 50x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="h",pool="db"}', values: 50x20 }
      - { series: 'littlepool_max_workers{job="api",instance="h",pool="db"}', values: 50x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="i",pool="db"}', values: 50x20 }
      - { series: 'littlepool_max_workers{job="api",instance="i",pool="db"}', values: 50x20 }
      - { series: 'littlepool_wanted_workers{job="api",instance="j",pool="db"}', values: 50x10 60x9 }
      - { series: 'littlepool_max_workers{job="api",instance="j",pool="db"}', values: 50x20 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 4m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 10 }]
      - expr: littlepool:replicas:wanted
        eval_time: 9m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 12 }]

  # In the rest, replicas are added after 4m, and the first one's counters stand for all.
  - name: a rise that only makes runs longer is taken back, and tried again later
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 50x60 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x60 }
      - { series: 'littlepool_run_time_seconds_sum{job="api",instance="a",pool="db"}', values: 0+480x8 4800+960x51 }
      - { series: 'littlepool_run_time_seconds_count{job="api",instance="a",pool="db"}', values: 0+2400x60 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: _x9 50x51 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 3m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]
      - expr: littlepool:replicas:wanted
        eval_time: 6m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]
      - expr: littlepool:replicas:wanted
        eval_time: 20m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]
      - expr: littlepool:replicas:wanted
        eval_time: 23m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 4 }]

  - name: late runs are a baseline too, as while the pools test for a limit
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 50x60 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 0x60 }
      - { series: 'littlepool_run_time_seconds_sum{job="api",instance="a",pool="db"}', values: 0+480x8 4800+960x51 }
      - { series: 'littlepool_run_time_seconds_count{job="api",instance="a",pool="db"}', values: 0+2400x60 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: _x9 50x51 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_runs_over_target_total{job="api",instance="a",pool="db"}', values: 0+2400x60 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 6m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]

  - name: a rise that helps in part is kept in part
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 50x60 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x60 }
      - { series: 'littlepool_run_time_seconds_sum{job="api",instance="a",pool="db"}', values: 0+480x8 5280+1440x51 }
      - { series: 'littlepool_run_time_seconds_count{job="api",instance="a",pool="db"}', values: 0+2400x8 22800+3600x51 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: _x9 50x51 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_wanted_workers{job="api",instance="c",pool="db"}', values: _x9 50x51 }
      - { series: 'littlepool_max_workers{job="api",instance="c",pool="db"}', values: _x9 16x51 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 7m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]

  - name: the rise goes on once new replicas have warmed up
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 50x60 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x60 }
      - { series: 'littlepool_run_time_seconds_sum{job="api",instance="a",pool="db"}', values: 0+480x8 4800+960x51 }
      - { series: 'littlepool_run_time_seconds_count{job="api",instance="a",pool="db"}', values: 0+2400x12 33600+4800x47 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: _x9 50x51 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 6m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]
      - expr: littlepool:replicas:wanted
        eval_time: 8m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 4 }]

  - name: a rise that was taken back does not stop one for CPU
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 50x60 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x60 }
      - { series: 'littlepool_run_time_seconds_sum{job="api",instance="a",pool="db"}', values: 0+480x8 4800+960x51 }
      - { series: 'littlepool_run_time_seconds_count{job="api",instance="a",pool="db"}', values: 0+2400x60 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: _x9 50x51 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="cpu"}', values: _x9 0x11 1x5 }
      - { series: 'littlepool_recent_offered_load{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_recent_utilization{job="api",instance="b",pool="db"}', values: _x9 1x51 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 9m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]
      - expr: littlepool:replicas:wanted
        eval_time: 12m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]

  - name: a rise that leaves run time about the same is followed by another
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 50x60 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x60 }
      - { series: 'littlepool_run_time_seconds_sum{job="api",instance="a",pool="db"}', values: 0+480x8 4800+960x51 }
      - { series: 'littlepool_run_time_seconds_count{job="api",instance="a",pool="db"}', values: 0+2400x8 23200+4000x51 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: _x9 50x51 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 7m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 4 }]

  - name: so is a rise for a dependency that had just become slower
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 50x60 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 0x4 1x55 }
      - { series: 'littlepool_run_time_seconds_sum{job="api",instance="a",pool="db"}', values: 0+480x8 4800+960x51 }
      - { series: 'littlepool_run_time_seconds_count{job="api",instance="a",pool="db"}', values: 0+4800x4 20400+1200x3 26400+2400x51 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: _x9 50x51 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 6m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 4 }]

  - name: and a rise with too few runs to judge it
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 50x60 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 16x60 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x60 }
      - { series: 'littlepool_run_time_seconds_sum{job="api",instance="a",pool="db"}', values: 0+480x8 4800+960x51 }
      - { series: 'littlepool_run_time_seconds_count{job="api",instance="a",pool="db"}', values: 0+120x60 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: _x9 50x51 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: _x9 16x51 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 7m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 4 }]

  - name: replicas that were added for CPU stay while they use it, and go when they do not
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 4x40 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 4x40 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 512x40 }
      - { series: 'littlepool_process_cpu_seconds_total{job="api",instance="a",pool="db"}', values: 0+60x10 640+40x14 1206+6x14 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="cpu"}', values: 1x10 0x29 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 4x40 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 4x40 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 512x40 }
      - { series: 'littlepool_process_cpu_seconds_total{job="api",instance="b",pool="db"}', values: 0+60x10 640+40x14 1206+6x14 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="cpu"}', values: 1x10 0x29 }
      - { series: 'littlepool_workers{job="api",instance="c",pool="db"}', values: 4x40 }
      - { series: 'littlepool_wanted_workers{job="api",instance="c",pool="db"}', values: 4x40 }
      - { series: 'littlepool_max_workers{job="api",instance="c",pool="db"}', values: 512x40 }
      - { series: 'littlepool_process_cpu_seconds_total{job="api",instance="c",pool="db"}', values: 0+60x10 640+40x14 1206+6x14 }
      - { series: 'littlepool_limit{job="api",instance="c",pool="db",limit="cpu"}', values: 1x10 0x29 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 10m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 3 }]
      - expr: littlepool:replicas:wanted
        eval_time: 19m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]

  - name: a busy CPU adds no replica during a hold
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 4x40 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 4x40 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 512x40 }
      - { series: 'littlepool_process_cpu_seconds_total{job="api",instance="a",pool="db"}', values: 0+60x40 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="cpu"}', values: 1x4 0x35 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="downstream"}', values: 0x9 1x30 }
      - { series: 'littlepool_workers{job="api",instance="b",pool="db"}', values: 4x40 }
      - { series: 'littlepool_wanted_workers{job="api",instance="b",pool="db"}', values: 4x40 }
      - { series: 'littlepool_max_workers{job="api",instance="b",pool="db"}', values: 512x40 }
      - { series: 'littlepool_process_cpu_seconds_total{job="api",instance="b",pool="db"}', values: 0+60x40 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="cpu"}', values: 1x4 0x35 }
      - { series: 'littlepool_limit{job="api",instance="b",pool="db",limit="downstream"}', values: 0x9 1x30 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 19m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 2 }]

  - name: replicas hold when a hung kind fills the pool, though only its victim reports a limit
    interval: 30s
    input_series:
      - { series: 'littlepool_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_wanted_workers{job="api",instance="a",pool="db"}', values: 400x10 }
      - { series: 'littlepool_max_workers{job="api",instance="a",pool="db"}', values: 50x10 }
      - { series: 'littlepool_limit{job="api",instance="a",pool="db",limit="maximum"}', values: 1x10 }
      - { series: 'littlepool_finding{job="api",instance="a",pool="db",cause="stalled"}', values: 1x10 }
      - { series: 'littlepool_kind_finding{job="api",instance="a",pool="db",kind="hangs",cause="stalled"}', values: 1x10 }
      - { series: 'littlepool_kind_finding{job="api",instance="a",pool="db",kind="victim",cause="late"}', values: 1x10 }
      - { series: 'littlepool_kind_limit{job="api",instance="a",pool="db",kind="victim",limit="maximum"}', values: 1x10 }
    promql_expr_test:
      - expr: littlepool:replicas:wanted
        eval_time: 5m
        exp_samples: [{ labels: 'littlepool:replicas:wanted{job="api",pool="db"}', value: 1 }]
