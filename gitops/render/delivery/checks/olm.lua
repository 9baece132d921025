if holds("InstallPlanFailed") then return degraded(cause("InstallPlanFailed")) end
-- Before 3.5, Argo CD's own check waits here for as long as an upgrade is not approved.
if (status.installedCSV or "") ~= "" then return healthy(status.installedCSV .. " is installed") end
if holds("ResolutionFailed") then return degraded(cause("ResolutionFailed")) end
if holds("CatalogSourcesUnhealthy") and not holds("InstallPlanPending") then
  return degraded(cause("CatalogSourcesUnhealthy"))
end
-- No deadline: a sync that had spent its retries would not go on after the approval.
local is_manual = (obj.spec or {}).installPlanApproval == "Manual"
if is_manual or condition("InstallPlanPending").reason == "RequiresApproval" then
  return { status = "Progressing", message = "Waiting for the first install to be approved" }
end
return progressing("Waiting for OLM to install the operator")
