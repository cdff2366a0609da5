// The browser shows the camera itself and draws the overlay. It sends one frame at a time and
// grabs the next only when the answer is in, so stale frames never queue up.
const find = (selector) => element.querySelector(selector);
const [video, overlay, timeline] = ["video", ".overlay", ".timeline"].map(find);
const frame = document.createElement("canvas");
const SENT_WIDTH = 640;
const TIMELINE_MS = 20000;
let camera = null;
let faces = [];
let colours = {};
let chosenTrack = null;
let history = []; // [time, faces], for the timeline and the frame rate

function say(text, isProblem = false) {
  find(".notice").textContent = text;
  find(".notice").classList.toggle("problem", isProblem);
}

const CAMERA_PROBLEMS = {
  NotAllowedError: "The camera was denied. Allow it in the address bar's site settings, then start again.",
  NotFoundError: "This device has no camera that the browser can find.",
  NotReadableError: "Another program is using the camera. Close it, then start again.",
};

async function start() {
  if (!window.isSecureContext) {
    return say("Browsers offer the camera only over HTTPS or on localhost, and this page came over plain HTTP. Open it on the computer that runs Mien, or record a clip for the Video tab.", true);
  }
  find("[data-do=toggle]").disabled = true;
  try {
    camera = await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480, facingMode: "user" } });
    video.srcObject = camera;
    await video.play();
  } catch (error) {
    stop();
    return say(CAMERA_PROBLEMS[error.name] ?? `The camera did not start: ${error.message}.`, true);
  }
  showRunning(true);
  const own = camera;
  const stream = crypto.randomUUID();
  while (camera === own) {
    if (!element.checkVisibility() || !own.active) return stop(); // another tab was opened
    await labelOneFrame(stream);
  }
}

function stop() {
  camera?.getTracks().forEach((track) => track.stop());
  camera = video.srcObject = null;
  faces = history = [];
  overlay.width = 0;
  showRunning(false);
  say("The camera is off.");
}

function showRunning(isRunning) {
  Object.assign(find("[data-do=toggle]"), { disabled: false, textContent: isRunning ? "Stop camera" : "Start camera" });
  find("[data-do=freeze]").disabled = !isRunning;
}

// Setting a canvas's size allocates it anew, even if the size is the same.
function fit(canvas, ...size) {
  const [width, height] = size.map(Math.round);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let lastSent = 0;

async function labelOneFrame(stream) {
  await pause(document.hidden ? 500 : lastSent + 30 - performance.now()); // no faster than a camera
  if (!camera || document.hidden) return;
  const grabbed = (lastSent = performance.now());
  const scale = Math.min(1, SENT_WIDTH / Math.max(video.videoWidth, video.videoHeight));
  fit(frame, video.videoWidth * scale, video.videoHeight * scale);
  frame.getContext("2d", { willReadFrequently: true }).drawImage(video, 0, 0, frame.width, frame.height);
  try {
    const body = await new Promise((resolve) => frame.toBlob(resolve, "image/jpeg", 0.85));
    const query = new URLSearchParams({ stream, ...window.mienChoices });
    const response = await fetch(`${window.gradio_config.root}/live/frame?${query}`, { method: "POST", body });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    ({ results: faces, colours } = answer);
    say(faces.length ? "Frames are labelled on this server, and are not stored." : "No face in view.");
  } catch (error) {
    faces = [];
    say(`No answer from the server: ${error.message}`, true);
    await pause(1000);
  }
  if (!camera) return;
  const now = performance.now();
  history = [...history.filter(([time]) => now - time < TIMELINE_MS), [now, faces]];
  const rate = history.filter(([time]) => now - time < 1000).length;
  find(".speed").textContent = `${rate} results a second, ${Math.round(now - grabbed)} ms from frame to label`;
  drawOverlay();
  drawSide(now);
}

const chosenFace = () => faces.find((face) => face.track === chosenTrack) ?? faces[0];

// The video is mirrored by CSS. The overlay mirrors its boxes itself, so that text stays readable.
function drawOverlay() {
  const zoom = Math.min(2, (overlay.clientWidth * devicePixelRatio) / frame.width);
  fit(overlay, frame.width * zoom, frame.height * zoom);
  const pen = overlay.getContext("2d");
  pen.setTransform(zoom, 0, 0, zoom, 0, 0);
  pen.clearRect(0, 0, frame.width, frame.height);
  pen.font = "600 16px system-ui, sans-serif";
  for (const face of faces) {
    const [left, top, width, height] = face.bbox;
    const x = find("[name=mirror]").checked ? frame.width - left - width : left;
    for (const [colour, lineWidth] of [["#000", 5], [colours[face.emotion], 3]]) {
      Object.assign(pen, { strokeStyle: colour, lineWidth });
      pen.strokeRect(x, top, width, height);
    }
    const tagWidth = pen.measureText(face.tag).width + 10;
    const tagX = Math.max(0, Math.min(x + (width - tagWidth) / 2, frame.width - tagWidth));
    const tagY = top >= 24 ? top - 24 : Math.min(top + height, frame.height - 22);
    pen.fillStyle = colours[face.emotion];
    pen.fillRect(tagX, tagY, tagWidth, 22);
    pen.fillStyle = "#000";
    pen.fillText(face.tag, tagX + 5, tagY + 17);
  }
}

function drawSide(now) {
  const chosen = chosenFace();
  const labels = Object.keys(colours);
  const buttons = faces.map(({ track }) => `<button class="action" data-track="${track}" aria-pressed="${track === chosen.track}">Face ${track}</button>`).join("");
  if (find(".tracks").innerHTML !== buttons) find(".tracks").innerHTML = buttons;

  const bars = find("table.bars");
  if (bars.rows.length !== labels.length) {
    bars.innerHTML = '<tr><th scope="row"></th><td><span class="bar"><i></i><b></b></span></td></tr>'.repeat(labels.length);
  }
  const pen = timeline.getContext("2d");
  const [lane, margin] = [timeline.height / labels.length, 130];
  pen.clearRect(0, 0, timeline.width, timeline.height);
  pen.font = "24px system-ui, sans-serif";
  pen.fillStyle = getComputedStyle(timeline).color;
  labels.forEach((label, row) => {
    const chance = chosen?.probabilities[label] ?? 0;
    const [name, bar, text] = bars.rows[row].querySelectorAll("th, i, b");
    name.textContent = label;
    text.textContent = chance >= 0.995 && chance < 1 ? ">99%" : `${Math.round(chance * 100)}%`;
    Object.assign(bar.style, { width: `${chance * 100}%`, background: colours[label] });
    pen.fillText(label, 0, (row + 0.7) * lane);
  });
  const xOf = (time) => timeline.width - ((now - time) / TIMELINE_MS) * (timeline.width - margin);
  history.forEach(([time, past], index) => {
    const emotion = past.find((face) => face.track === chosen?.track)?.emotion;
    if (!emotion || index === 0) return;
    const from = xOf(history[index - 1][0]);
    pen.fillStyle = colours[emotion];
    pen.fillRect(from, (labels.indexOf(emotion) + 0.1) * lane, xOf(time) - from + 1, 0.8 * lane);
  });
}

element.addEventListener("click", (event) => {
  const { do: action, track } = event.target.dataset;
  if (action === "toggle") camera ? stop() : start();
  if (action === "freeze") trigger("click", { frame: frame.toDataURL("image/jpeg", 0.95), left: chosenFace()?.bbox[0] ?? 0 });
  if (track) chosenTrack = Number(track);
});
