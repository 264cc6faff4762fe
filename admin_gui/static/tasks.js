// Keeps each task's bar moving, and reloads the page when the task ends.
const PAUSE = 500;
const PAUSE_AFTER_FAILURE = 3000;

async function follow(panel) {
  let task;
  try {
    const response = await fetch(panel.dataset.task, { headers: { Accept: "application/json" } });
    if (response.redirected || response.status === 404) return location.reload();
    if (!response.ok) throw new Error(response.statusText);
    task = await response.json();
  } catch {
    return setTimeout(follow, PAUSE_AFTER_FAILURE, panel);
  }
  if (!task.is_open) return location.reload();
  show(panel, task);
  setTimeout(follow, PAUSE, panel);
}

function show(panel, task) {
  if (task.total) Object.assign(panel.querySelector("progress"), { max: task.total, value: task.done });
  const count = task.total ? `${task.done} of ${task.total}` : "Working";
  const note = task.state === "waiting" ? "Waiting for its turn" : (task.note ?? count);
  const status = panel.querySelector("[role=status]");
  if (status.textContent !== note) status.textContent = note;
}

document.querySelectorAll("[data-task]").forEach(follow);
