-- Posts each line of a file once, and prints one JSON line when all are answered.
local ffi = require("ffi")
ffi.cdef([[
  typedef struct { long seconds, nanoseconds; } moment;
  int clock_gettime(int clock, moment *now);
  int getpid(void);
  int kill(int pid, int signal);
]])
local MONOTONIC, SIGINT, FOREVER = 1, 2, 1e9
local requests, allowed, sent, began, worker = {}, 0, 0, nil, nil
answered, failed, seconds = 0, 0, 0

local function now()
  local moment = ffi.new("moment")
  ffi.C.clock_gettime(MONOTONIC, moment)
  return tonumber(moment.seconds) + tonumber(moment.nanoseconds) / 1e9
end

function setup(thread) worker = thread end

function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end

function delay()
  if allowed == #requests then return FOREVER end
  allowed, began = allowed + 1, began or now()
  return 0
end

function request()
  -- wrk asks for one request before the run, only to check it.
  if allowed == 0 then return requests[1] end
  sent = sent + 1
  return requests[sent]
end

function response(status)
  answered = answered + 1
  -- 422 is a rejection.
  if status ~= 200 and status ~= 422 then failed = failed + 1 end
  if answered == #requests then
    seconds = now() - began
    ffi.C.kill(ffi.C.getpid(), SIGINT)
  end
end

function done(summary, latency)
  io.write(string.format(
    '{"answered": %d, "failed": %d, "seconds": %f, "p50": %f, "p99": %f}\n',
    worker:get("answered"), worker:get("failed"), worker:get("seconds"),
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
