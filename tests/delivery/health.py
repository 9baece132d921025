"""Runs rendered health checks under the rules by which Argo CD and Flux run them."""

from functools import cache

import celpy
from lupa.lua51 import LuaRuntime

HEALTHY, PROGRESSING, DEGRADED = "Healthy", "Progressing", "Degraded"
# As Argo CD's util/lua/lua.go sets it up: the package, base and table libraries, and no other.
# Its two functions of os are no global, but a module that a script must require.
# Its os.date ignores "!" when it is given a time, and its os.time ignores isdst.
SANDBOX = """
local late = ...
local time, date, gsub, ipairs, pairs = os.time, os.date, string.gsub, ipairs, pairs
local safe = {
  time = function(at)
    if not at then return time() + late end
    return time({
      year = at.year, month = at.month, day = at.day, hour = at.hour, min = at.min, sec = at.sec,
    })
  end,
  date = function(format, at)
    return date(at and gsub(format, "^!", "") or format, at or time() + late)
  end,
}
local globals = {obj = obj, actionParams = {}, table = {}}
for name in string.gmatch([[
  _VERSION assert collectgarbage dofile error getfenv getmetatable ipairs load loadfile loadstring
  module newproxy next package pairs pcall print rawequal rawget rawset select setfenv setmetatable
  tonumber tostring type unpack xpcall
]], "%S+") do globals[name] = _G[name] end
for _, name in ipairs({"concat", "getn", "insert", "maxn", "remove", "sort"}) do
  globals.table[name] = table[name]
end
globals._G = globals
globals.require = function(name)
  return ({os = safe, table = globals.table})[name] or error("module " .. name .. " not found")
end
return function(script)
  getmetatable("").__index = nil
  return setfenv(assert(loadstring(script)), globals)()
end
"""


def lua(script, obj, late=0):
    """The status and the message, `late` seconds from now."""
    runtime = LuaRuntime()
    runtime.globals().obj = runtime.table_from(obj, recursive=True)
    result = runtime.execute(SANDBOX, late)(script)
    assert isinstance(result.message, str)
    return result.status, result.message


@cache
def _program(expression):
    environment = celpy.Environment()
    return environment.program(environment.compile(expression))


def holds(expression, variables):
    """Raises CELEvalError for a missing field."""
    result = _program(expression).evaluate({k: celpy.json_to_cel(v) for k, v in variables.items()})
    assert isinstance(result, bool | celpy.celtypes.BoolType)
    return bool(result)


def cel(check, obj):
    """Flux's answer, in Argo CD's words."""
    generation = obj["metadata"].get("generation")
    if obj.get("status", {}).get("observedGeneration", generation) != generation:
        return PROGRESSING
    variables = {key: obj[key] for key in ("metadata", "spec", "status") if key in obj}
    try:
        for key, answer in ("failed", DEGRADED), ("current", HEALTHY):
            if key in check and holds(check[key], variables):
                return answer
    except celpy.CELEvalError:
        # Flux waits on any error. The only one that we mean to cause is a missing status.
        if "status" in obj:
            raise
    return PROGRESSING
