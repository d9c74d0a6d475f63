// Pan and zoom.

const SCALES = { least: 0.03, legible: 0.85, fitted: 1.1, most: 3 };
const MARGIN = 18;

class Camera {
  constructor(frame, scene) {
    Object.assign(this, { frame, scene, x: 0, y: 0, scale: 1, dragged: false });
    frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    frame.addEventListener("pointerdown", (event) => {
      [this.grip, this.dragged] = [event, false];
    });
    frame.addEventListener("pointermove", (event) => this.drag(event));
  }

  // A bare wheel scrolls the page.
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = this.frame.getBoundingClientRect();
    this.zoom(Math.exp(-Math.max(-60, Math.min(60, event.deltaY)) / 300), event.clientX - left, event.clientY - top);
  }

  drag(event) {
    if (!event.buttons || event.pointerId !== this.grip?.pointerId) return;
    const [dx, dy] = [event.clientX - this.grip.clientX, event.clientY - this.grip.clientY];
    if (!this.dragged && Math.hypot(dx, dy) < 4) return;
    [this.grip, this.dragged] = [event, true];
    // The capture also keeps the click that ends a drag from reaching a node.
    this.frame.setPointerCapture(event.pointerId);
    this.pan(dx, dy);
  }

  pan(dx, dy) {
    this.x += dx;
    this.y += dy;
    this.scene.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
  }

  zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const ratio = Math.max(SCALES.least, Math.min(SCALES.most, this.scale * factor)) / this.scale;
    this.scale *= ratio;
    this.pan((this.x - x) * (ratio - 1), (this.y - y) * (ratio - 1));
  }

  fit(least = SCALES.least) {
    const [box, { clientWidth: width, clientHeight: height }] = [this.scene.getBBox(), this.frame];
    const whole = Math.min((width - 2 * MARGIN) / box.width, (height - 2 * MARGIN) / box.height, SCALES.fitted);
    this.scale = Math.max(whole, least) || 1;
    this.centre({ x: box.x + box.width / 2, y: box.y + box.height / 2 });
  }

  centre({ x, y }) {
    [this.x, this.y] = [this.frame.clientWidth / 2, this.frame.clientHeight / 2];
    this.pan(-x * this.scale, -y * this.scale);
  }

  // Move no further than it takes to show the whole of the node at this point.
  include({ x, y }) {
    const shift = (centre, size, room) => {
      const half = (size / 2) * this.scale + MARGIN / 2;
      return Math.max(0, half - centre) + Math.min(0, room - half - centre);
    };
    this.pan(
      shift(this.x + x * this.scale, BOX.width, this.frame.clientWidth),
      shift(this.y + y * this.scale, BOX.height, this.frame.clientHeight),
    );
  }
}
