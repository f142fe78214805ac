// Draws the wait-for graph: buttons for the folds, over an SVG of the arrows.

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...Element} children
 */
function shape(tag, attributes, ...children) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) {
        element.setAttribute(name, value);
    }
    element.append(...children);
    return element;
}

/**
 * @param {Fold} fold
 * @param {number} index
 */
function foldNode(fold, index) {
    const isCulprit = fold.role === "culprit";
    const badge = fold.count > 1 ? counted(fold.count, isCulprit ? "culprit" : "rank") : isCulprit && "culprit";
    const node = button(`node ${fold.role.replace(" ", "-")}`, () => selectRank(fold.first),
        make("span", "who", make("b", "", ...breakable(fold.who.replace(/^((?:[^,]*,){3}).+/, "$1..."))),
            badge && make("span", isCulprit ? "pill bad" : "pill", badge)),
        make("span", "mono what", fold.what),
        fold.place > 0 && make("span", "mono soft", placeText(fold.place)),
        fold.remark && make("span", "aside", fold.remark));
    node.classList.toggle("cycle", fold.onCycle);
    node.classList.toggle("many", fold.count > 1);
    node.title = joined("\n", fold.who, fold.what, placeText(fold.place), fold.remark, spellAwaited(index));
    return node;
}

/**
 * The arrows from a fold, for those who cannot see them.
 * @param {number} fold
 */
function spellAwaited(fold) {
    const awaited = job.arrows.filter(arrow => arrow.from === fold)
        .map(arrow => job.folds[arrow.to].who + (arrow.onCycle ? " (in the cycle)" : ""));
    return awaited.length > 0 ? `waits for ${awaited.join("; ")}` : "";
}

/**
 * @param {Arrow} arrow
 * @param {{x: number, y: number}[]} curve
 */
function arrowShape(arrow, [start, first, second, tip]) {
    const HEAD = 10, CLEARANCE = 5;
    const length = Math.hypot(tip.x - second.x, tip.y - second.y);
    const dx = (tip.x - second.x) / length, dy = (tip.y - second.y) / length;
    /** @type {(back: number, aside: number) => string} */
    const near = (back, aside) =>
        `${tip.x - (back + CLEARANCE) * dx - aside * dy},${tip.y - (back + CLEARANCE) * dy + aside * dx}`;
    const line = `M${start.x},${start.y} C${first.x},${first.y} ${second.x},${second.y} ${near(HEAD - 1, 0)}`;
    return shape("g", { class: `arrow${arrow.onCycle ? " cycle" : ""}${arrow.isChoice ? " choice" : ""}` },
        shape("path", { d: line }),
        shape("polygon", { class: "head", points: `${near(0, 0)} ${near(HEAD, 5)} ${near(HEAD, -5)}` }));
}

/**
 * Layers run to the right or downward: whichever overflows less, or else is lower.
 * @param {number} width of a node
 * @param {number} height
 * @param {number} room
 */
function bestLayout(width, height, room) {
    return [true, false].map(isSideways => {
        const node = isSideways ? { along: width, across: height } : { along: height, across: width };
        const { seats, curves, size } = layOut(job.folds.length, job.arrows, node);
        /** @param {Point} point */
        const toPage = ({ along, across }) => isSideways ? { x: along, y: across } : { x: across, y: along };
        return { centres: seats.map(toPage), curves: curves.map(curve => curve.map(toPage)), size: toPage(size) };
    }).sort((a, b) => Math.max(a.size.x, room) - Math.max(b.size.x, room) || a.size.y - b.size.y)[0];
}

function showGraph() {
    const SMALLEST_SCALE = 0.85;
    const nodes = job.folds.map(foldNode);
    const drawing = make("div", "", ...nodes);
    fill(byId("canvas"), [drawing]);
    const width = Math.max(...nodes.map(node => node.offsetWidth)) + 1;
    const height = Math.max(...nodes.map(node => node.offsetHeight));
    const room = byId("viewport").clientWidth;
    const { centres, curves, size } = bestLayout(width, height, room / SMALLEST_SCALE);
    const scale = Math.min(1, Math.max(SMALLEST_SCALE, room / size.x));
    drawing.style.transform = `scale(${scale})`;
    Object.assign(byId("canvas").style, { width: `${size.x * scale}px`, height: `${size.y * scale}px` });
    nodes.forEach((node, i) => Object.assign(node.style, {
        left: `${centres[i].x - width / 2}px`,
        top: `${centres[i].y - height / 2}px`,
        width: `${width}px`,
        height: `${height}px`,
    }));
    drawing.prepend(shape("svg", { "aria-hidden": "true", width: `${size.x}`, height: `${size.y}` },
        ...job.arrows.map((arrow, i) => arrowShape(arrow, curves[i]))));
    fill(byId("legend"), [
        job.arrows.some(arrow => !arrow.isChoice && !arrow.onCycle) && make("span", "key", "waits for"),
        job.arrows.some(arrow => arrow.isChoice) && make("span", "key choice", "waits for any one"),
        job.arrows.some(arrow => arrow.onCycle) && make("span", "key cycle", "the cycle"),
    ]);
}

/** @param {number} selected */
function markFold(selected) {
    byId("canvas").querySelectorAll(".node")
        .forEach((node, fold) => node.setAttribute("aria-pressed", String(fold === selected)));
}
