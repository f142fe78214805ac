// Computes the positions of the graph's nodes and edges.
//
// Nodes are layered by their distance from a culprit, whichever direction the edges point. So every edge joins
// one layer to itself or to the next, and runs in the space between them, clear of all nodes.
// `along` goes from layer to layer, and `across` within one.

/**
 * @typedef {{along: number, across: number}} Point
 * @typedef {{along: number, across: number, layer: number, index: number}} Centre the centre of a node
 * @typedef {{centres: Centre[], curves: Point[][], size: Point}} Layout a curve is cubic, and has four points
 */

const LAYER_GAP = 60, NODE_GAP = 44, MARGIN = 24, PORT_GAP = 22;

/**
 * Returns the layers of each connected component.
 * @param {number} count
 * @param {Edge[]} edges
 */
function findLayers(count, edges) {
    /** @type {number[][][]} */
    const components = [];
    const visited = new Set();
    /** @param {number} node */
    const visit = node => !visited.has(node) && visited.add(node);
    /** @param {number} node */
    const neighbours = node => [
        ...edges.filter(edge => edge.from === node).map(edge => edge.to),
        ...edges.filter(edge => edge.to === node).map(edge => edge.from),
    ];
    for (let root = 0; root < count; root++) {
        const layers = [];
        for (let layer = [root].filter(visit); layer.length > 0; layer = layer.flatMap(neighbours).filter(visit)) {
            layers.push(layer);
        }
        if (layers.length > 0) {
            components.push(layers);
        }
    }
    return components;
}

/**
 * @param {number[][][]} components
 * @param {Point} node the size of every node
 */
function positionNodes(components, node) {
    /** @type {Centre[]} */
    const centres = [];
    const step = node.across + NODE_GAP;
    let start = MARGIN + node.across / 2;
    for (const layers of components) {
        const widest = Math.max(...layers.map(members => members.length));
        layers.forEach((members, layer) => members.forEach((member, index) => {
            const along = MARGIN + node.along / 2 + layer * (node.along + LAYER_GAP);
            centres[member] = { along, across: start + (index + (widest - members.length) / 2) * step, layer, index };
        }));
        start += widest * step;
    }
    return centres;
}

/**
 * Returns the point where each end of each edge meets the near or far side of its node. The points of one
 * side are spread along it, in the order of their other ends.
 * @param {Edge[]} edges
 * @param {Centre[]} centres
 * @param {Point} node
 */
function findPorts(edges, centres, node) {
    const ends = edges.flatMap(({ from, to }) => [[centres[from], centres[to]], [centres[to], centres[from]]])
        .map(([own, other]) => ({ own, other, side: other.layer < own.layer ? -1 : 1 }))
        .map(end => ({ ...end, isBeside: areBeside(end.own, end.other) }));
    return ends.map(end => {
        const sharing = ends.filter(({ own, side, isBeside }) => own === end.own && side === end.side && !isBeside)
            .sort((a, b) => a.other.across - b.other.across);
        const gap = Math.min(end.own === end.other ? 2 * PORT_GAP : PORT_GAP, 0.8 * node.across / sharing.length);
        return {
            along: end.own.along + end.side * node.along / 2,
            across: end.own.across + (sharing.indexOf(end) - (sharing.length - 1) / 2) * gap,
        };
    });
}

/**
 * @param {Centre} a
 * @param {Centre} b
 */
function areBeside(a, b) {
    return a.layer === b.layer && Math.abs(a.index - b.index) === 1;
}

/**
 * @param {Centre} from
 * @param {Centre} to
 * @param {Point} node
 */
function straightAcross(from, to, node) {
    const direction = Math.sign(to.across - from.across);
    const along = from.along + direction * PORT_GAP / 2;
    const start = { along, across: from.across + direction * node.across / 2 };
    const end = { along, across: to.across - direction * node.across / 2 };
    return [start, start, start, end];
}

/**
 * @param {number} count
 * @param {Edge[]} edges
 * @param {Point} node the size of every node
 * @returns {Layout}
 */
function layOut(count, edges, node) {
    const centres = positionNodes(findLayers(count, edges), node);
    const ports = findPorts(edges, centres, node);
    const curves = edges.map((edge, i) => {
        const from = centres[edge.from], to = centres[edge.to], start = ports[2 * i], end = ports[2 * i + 1];
        if (areBeside(from, to)) {
            return straightAcross(from, to, node);
        }
        const along = from.layer === to.layer ? start.along + 0.8 * LAYER_GAP : (start.along + end.along) / 2;
        return [start, { along, across: start.across }, { along, across: end.across }, end];
    });
    const corners = centres.map(at => ({ along: at.along + node.along / 2, across: at.across + node.across / 2 }));
    const points = [...corners, ...curves.flat()];
    const size = {
        along: Math.max(...points.map(point => point.along)) + MARGIN,
        across: Math.max(...points.map(point => point.across)) + MARGIN,
    };
    return { centres, curves, size };
}
