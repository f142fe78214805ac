// Where the graph's nodes and arrows go.
//
// Nodes are layered by their distance from a culprit, whichever way the arrows point. So every arrow joins
// one layer to itself or to the next, and runs in the space between them, clear of all nodes.
// `along` goes from layer to layer, and `across` within one.

/**
 * @typedef {{along: number, across: number}} Point
 * @typedef {{along: number, across: number, layer: number, seat: number}} Seat the centre of a node
 * @typedef {{seats: Seat[], curves: Point[][], size: Point}} Layout a curve is cubic, and has four points
 */

const LAYER_GAP = 60, NODE_GAP = 44, MARGIN = 24, PORT_GAP = 22;

/**
 * The layers of each connected part.
 * @param {number} count
 * @param {Arrow[]} arrows
 */
function findLayers(count, arrows) {
    /** @type {number[][][]} */
    const parts = [];
    const placed = new Set();
    /** @param {number} node */
    const place = node => !placed.has(node) && placed.add(node);
    /** @param {number} node */
    const neighbours = node => [
        ...arrows.filter(arrow => arrow.from === node).map(arrow => arrow.to),
        ...arrows.filter(arrow => arrow.to === node).map(arrow => arrow.from),
    ];
    for (let root = 0; root < count; root++) {
        const layers = [];
        for (let layer = [root].filter(place); layer.length > 0; layer = layer.flatMap(neighbours).filter(place)) {
            layers.push(layer);
        }
        if (layers.length > 0) {
            parts.push(layers);
        }
    }
    return parts;
}

/**
 * @param {number[][][]} parts
 * @param {Point} node the size of every node
 */
function seatNodes(parts, node) {
    /** @type {Seat[]} */
    const seats = [];
    const step = node.across + NODE_GAP;
    let start = MARGIN + node.across / 2;
    for (const layers of parts) {
        const widest = Math.max(...layers.map(members => members.length));
        layers.forEach((members, layer) => members.forEach((member, seat) => {
            const along = MARGIN + node.along / 2 + layer * (node.along + LAYER_GAP);
            seats[member] = { along, across: start + (seat + (widest - members.length) / 2) * step, layer, seat };
        }));
        start += widest * step;
    }
    return seats;
}

/**
 * The point where each end of each arrow meets the near or far side of its node. Those of one side are
 * spread along it, in the order of their other ends.
 * @param {Arrow[]} arrows
 * @param {Seat[]} seats
 * @param {Point} node
 */
function findPorts(arrows, seats, node) {
    const ends = arrows.flatMap(({ from, to }) => [[seats[from], seats[to]], [seats[to], seats[from]]])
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
 * @param {Seat} a
 * @param {Seat} b
 */
function areBeside(a, b) {
    return a.layer === b.layer && Math.abs(a.seat - b.seat) === 1;
}

/**
 * @param {Seat} from
 * @param {Seat} to
 * @param {Point} node
 */
function straightAcross(from, to, node) {
    const way = Math.sign(to.across - from.across);
    const along = from.along + way * PORT_GAP / 2;
    const start = { along, across: from.across + way * node.across / 2 };
    const end = { along, across: to.across - way * node.across / 2 };
    return [start, start, start, end];
}

/**
 * @param {number} count
 * @param {Arrow[]} arrows
 * @param {Point} node the size of every node
 * @returns {Layout}
 */
function layOut(count, arrows, node) {
    const seats = seatNodes(findLayers(count, arrows), node);
    const ports = findPorts(arrows, seats, node);
    const curves = arrows.map((arrow, i) => {
        const from = seats[arrow.from], to = seats[arrow.to], start = ports[2 * i], end = ports[2 * i + 1];
        if (areBeside(from, to)) {
            return straightAcross(from, to, node);
        }
        const along = from.layer === to.layer ? start.along + 0.8 * LAYER_GAP : (start.along + end.along) / 2;
        return [start, { along, across: start.across }, { along, across: end.across }, end];
    });
    const corners = seats.map(seat => ({ along: seat.along + node.along / 2, across: seat.across + node.across / 2 }));
    const points = [...corners, ...curves.flat()];
    const size = {
        along: Math.max(...points.map(point => point.along)) + MARGIN,
        across: Math.max(...points.map(point => point.across)) + MARGIN,
    };
    return { seats, curves, size };
}
