function init(args)
  wrk.method = "POST"
  wrk.body = args[1]
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"requests":%d,"microseconds":%d,"failures":%d,"medianUs":%d}',
    summary.requests, summary.duration, e.connect + e.read + e.write + e.status + e.timeout, latency:percentile(50)))
end
