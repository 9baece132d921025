-- Its conditions are a log, newest last. The pool's own check waits for the reboots.
local conditions = status.conditions or {}
local last = conditions[#conditions] or {}
if last.type == "Failure" or last.status == "False" then return degraded(last.message or "Failed") end
if last.status == "True" then return healthy("Accepted") end
return progressing("Waiting for the operator")
