// Runs before the first paint: applies the chosen theme, and hides the solved example from someone who came for something else.
{
  const root = document.documentElement;
  let returning = false;
  try {
    root.dataset.theme = localStorage.getItem("whydrop.theme") ?? "";
    returning = localStorage.getItem("whydrop.returning") !== null;
  } catch {
    // Storage is switched off, so there is nothing to return to.
  }
  root.classList.toggle("elsewhere", returning || location.hash.length > 2);
}
