-- For wrk. The one argument is each connection's pause between requests, in milliseconds.

local pause

function init(args)
  pause = tonumber(args[1])
end

function delay()
  return pause
end

function done(summary, latency)
  local e = summary.errors
  local rate = summary.requests / summary.duration * 1e6
  local errors = e.connect + e.read + e.write + e.status + e.timeout
  print(string.format("%f %f %d", rate, latency:percentile(99) / 1000, errors))
end
