-- Argo CD's sandbox has no global os, and no string or math library.
local os = require("os")
local status = obj.status or {}

local function condition(name)
  for _, found in ipairs(status.conditions or {}) do
    if found.type == name then return found end
  end
  return {}
end

local function holds(name) return condition(name).status == "True" end

local function cause(name)
  local found = condition(name)
  return found.message ~= "" and found.message or found.reason or name
end

local function healthy(message) return { status = "Healthy", message = message } end

local function degraded(message) return { status = "Degraded", message = message } end

local function last_change()
  local newest = obj.metadata.creationTimestamp or ""
  local function consider(time)
    if time and time > newest then newest = time end
  end
  for _, found in ipairs(status.conditions or {}) do consider(found.lastTransitionTime) end
  for _, entry in ipairs(obj.metadata.managedFields or {}) do
    if entry.subresource ~= "status" then consider(entry.time) end
  end
  return newest
end

-- A sync waits on Progressing without end, and takes no new commit meanwhile.
local function progressing(message)
  -- Given a time, Argo CD's os.date ignores "!", so UTC is passed off as local time.
  local utc = os.date("!*t")
  utc.isdst = nil
  local since = last_change()
  if since ~= "" and since < os.date("%Y-%m-%dT%H:%M:%SZ", os.time(utc) - deadline) then
    return degraded(message .. " (overdue, last change " .. since .. ")")
  end
  return { status = "Progressing", message = message }
end

-- Argo CD heeds this for an Application's health, but not when it waits for a wave.
if (obj.metadata.annotations or {})["argocd.argoproj.io/ignore-healthcheck"] == "true" then
  return healthy("Not waited for")
end

local is_stale = status.observedGeneration and obj.metadata.generation
  and status.observedGeneration ~= obj.metadata.generation
if is_stale or next(status) == nil then
  return progressing("Waiting for the operator to see this generation")
end
