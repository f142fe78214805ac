// Draws the wait-for graph: a button for each class of ranks, over an SVG of the edges.

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...Element} children
 */
function svgElement(tag, attributes, ...children) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) {
        element.setAttribute(name, value);
    }
    element.append(...children);
    return element;
}

/**
 * @param {RankClass} rankClass
 * @param {number} index
 */
function classNode({ who, what, location, remark, role, mark, onCycle, first, count }, index) {
    const badge = joined(", ", count > 1 && counted(count, "rank"), mark);
    const node = button(`node ${role.replace(" ", "-")}`, () => selectRank(first),
        make("span", "who", make("b", "", ...breakable(who.replace(/^((?:[^,]*,){3}).+/, "$1..."))),
            badge && make("span", mark ? "pill bad" : "pill", badge)),
        make("span", "mono what", what),
        location > 0 && make("span", "mono soft", locationText(location)),
        remark && make("span", "aside", remark));
    node.classList.toggle("cycle", onCycle);
    node.classList.toggle("many", count > 1);
    node.title = joined("\n", who, what, locationText(location), remark, formatAwaited(index));
    return node;
}

/**
 * Describes the edges from a class in words, for screen readers.
 * @param {number} rankClass
 */
function formatAwaited(rankClass) {
    const targets = job.edges.filter(edge => edge.from === rankClass)
        .map(edge => job.classes[edge.to].who + (edge.onCycle ? " (in the cycle)" : ""));
    return targets.length > 0 ? `waits for ${targets.join("; ")}` : "";
}

/**
 * @param {Edge} edge
 * @param {{x: number, y: number}[]} curve
 */
function edgeShape(edge, [start, first, second, tip]) {
    const HEAD = 10, CLEARANCE = 5;
    const length = Math.hypot(tip.x - second.x, tip.y - second.y);
    const dx = (tip.x - second.x) / length, dy = (tip.y - second.y) / length;
    /** @type {(back: number, aside: number) => string} */
    const near = (back, aside) =>
        `${tip.x - (back + CLEARANCE) * dx - aside * dy},${tip.y - (back + CLEARANCE) * dy + aside * dx}`;
    const line = `M${start.x},${start.y} C${first.x},${first.y} ${second.x},${second.y} ${near(HEAD - 1, 0)}`;
    return svgElement("g", { class: `edge${edge.onCycle ? " cycle" : ""}${edge.isChoice ? " choice" : ""}` },
        svgElement("path", { d: line }),
        svgElement("polygon", { class: "head", points: `${near(0, 0)} ${near(HEAD, 5)} ${near(HEAD, -5)}` }));
}

/**
 * Returns the graph laid out sideways and downward, with no node wider than `widest`.
 * @param {HTMLElement[]} nodes
 * @param {number} widest
 */
function layoutsOf(nodes, widest) {
    nodes.forEach(node => Object.assign(node.style, { width: "", height: "", maxWidth: `${widest}px` }));
    const width = Math.min(widest, Math.max(...nodes.map(node => node.offsetWidth)) + 1);
    const height = Math.max(...nodes.map(node => node.offsetHeight));
    return [true, false].map(isSideways => {
        const node = isSideways ? { along: width, across: height } : { along: height, across: width };
        const { centres, curves, size } = layOut(job.classes.length, job.edges, node);
        /** @param {Point} point */
        const toPage = ({ along, across }) => isSideways ? { x: along, y: across } : { x: across, y: along };
        return {
            width, height, centres: centres.map(toPage), curves: curves.map(curve => curve.map(toPage)),
            size: toPage(size),
        };
    }).sort((a, b) => a.size.y - b.size.y);
}

/**
 * Draws the layout that overflows least. A tie goes to wide nodes, and then to the less tall layout.
 * @param {HTMLElement[]} nodes
 * @param {number} room
 * @param {boolean} isOnPaper where nothing scrolls, so the graph shrinks as far as it must
 */
function drawGraph(nodes, room, isOnPaper) {
    const GOOD_SCALE = 0.8, SMALLEST_SCALE = 0.6, NODE_WIDTHS = [292, 220, 170];
    const fitting = room / GOOD_SCALE;
    const [{ width, height, centres, curves, size }] = NODE_WIDTHS.flatMap(widest => layoutsOf(nodes, widest))
        .sort((a, b) => Math.max(a.size.x, fitting) - Math.max(b.size.x, fitting));
    const scale = isOnPaper || room / size.x >= SMALLEST_SCALE ? Math.min(1, room / size.x) : GOOD_SCALE;
    byId("drawing").style.transform = `scale(${scale})`;
    Object.assign(byId("canvas").style, { width: `${size.x * scale}px`, height: `${size.y * scale}px` });
    nodes.forEach((node, i) => Object.assign(node.style, {
        left: `${centres[i].x - width / 2}px`,
        top: `${centres[i].y - height / 2}px`,
        width: `${width}px`,
        maxWidth: "none",
        height: `${height}px`,
    }));
    fill(byId("edges"), job.edges.map((edge, i) => edgeShape(edge, curves[i])));
    byId("viewport").scrollLeft = centres[0].x * scale - room / 2;
}

/** @param {HTMLElement[]} nodes */
function keepGraphFitted(nodes) {
    const PAPER_WIDTH = 660;
    const paper = window.matchMedia("print");
    let drawnFor = 0;
    const fit = () => {
        drawnFor = byId("viewport").clientWidth;
        drawGraph(nodes, drawnFor, paper.matches);
    };
    // The page's width also changes when a scroll bar appears, which the window does not report.
    new ResizeObserver(() => drawnFor !== byId("viewport").clientWidth && fit()).observe(byId("graph-width"));
    paper.addEventListener("change", fit);
    // Some browsers run no script once the page has the paper's width.
    window.addEventListener("beforeprint", () => drawGraph(nodes, PAPER_WIDTH, true));
    window.addEventListener("afterprint", fit);
    fit();
}

function showGraph() {
    const nodes = job.classes.map(classNode);
    byId("drawing").append(...nodes);
    keepGraphFitted(nodes);
    fill(byId("legend"), [
        job.edges.some(edge => !edge.isChoice && !edge.onCycle) && make("span", "key", "waits for"),
        job.edges.some(edge => edge.isChoice) && make("span", "key choice", "waits for any one"),
        job.edges.some(edge => edge.onCycle) && make("span", "key cycle", "the cycle"),
    ]);
}

/** @param {number} selected */
function markClass(selected) {
    byId("canvas").querySelectorAll(".node")
        .forEach((node, rankClass) => node.setAttribute("aria-pressed", String(rankClass === selected)));
}
