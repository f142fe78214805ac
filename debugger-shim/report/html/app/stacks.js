// Shows the merged stack tree. It nests only where it forks, and a closed branch is built when first opened.

/** @param {number} frame */
function frameRow(frame) {
    const { location } = job.frames[frame];
    const { name, where, mpi, statement } = job.locations[location];
    return make("div", "frame", make("span", mpi ? "name mpi" : "name", name || "?"),
        where && sourceLink(location, where), statement ? make("span", "statement", statement) : null);
}

/**
 * @param {number[]} frames
 * @param {(frame: number) => Content} below what to show under a frame
 */
function frameRows(frames, below = () => null) {
    return withLibrariesFolded(frames, frame => job.frames[frame].location, frame => [frameRow(frame), below(frame)]);
}

/**
 * Returns the frames of a stack, innermost first.
 * @param {number} innermost
 */
function stackOf(innermost) {
    const stack = [];
    for (let frame = innermost; frame >= 0; frame = job.frames[frame].caller) {
        stack.push(frame);
    }
    return stack;
}

function culpritsFrames() {
    const frames = new Set();
    threads.rank.forEach((rank, row) => {
        let frame = job.classes[ranks.rankClass[rank]].role === "culprit" ? threads.frame[row] : NO_FRAME;
        for (; frame >= 0 && !frames.has(frame); frame = job.frames[frame].caller) {
            frames.add(frame);
        }
    });
    return frames;
}

function showStacks() {
    /** @type {Map<number, number[]>} */
    const callees = new Map([[NO_FRAME, []]]);
    job.frames.forEach(({ caller }, frame) => {
        callees.set(frame, []);
        (callees.get(caller) || []).push(frame);
    });
    const blamed = culpritsFrames();
    let rowsToOpen = 150;

    /** @param {number} caller */
    const branchesOf = caller => (callees.get(caller) || [])
        .sort((a, b) => Number(blamed.has(b)) - Number(blamed.has(a)) || job.frames[a].first - job.frames[b].first)
        .map(branch);

    /**
     * Returns the frames that the same threads share, followed by the branches below them.
     * @param {number} first
     */
    function contentsOf(first) {
        const run = [first];
        for (let next; (next = callees.get(run[run.length - 1]) || []).length === 1 &&
             job.frames[next[0]].threads === job.frames[first].threads;) {
            run.push(next[0]);
        }
        rowsToOpen -= run.length;
        return make("div", "", ...frameRows(run), ...branchesOf(run[run.length - 1]));
    }

    /**
     * @param {number} first
     * @returns {HTMLElement}
     */
    function branch(first) {
        const frame = job.frames[first];
        const size = joined(", ", frame.count > 1 && counted(frame.count, "rank"),
            frame.threads > frame.count && counted(frame.threads, "thread"));
        const element = make("details", "branch", make("summary", "",
            `${frame.count > 1 ? "ranks" : "rank"} ${frame.ranks} `, size && make("span", "pill", size)));
        const build = () => element.children.length === 1 && element.append(contentsOf(first));
        element.addEventListener("toggle", build);
        element.open = rowsToOpen > 0;
        if (element.open) {
            build();
        }
        return element;
    }

    const leftOut = [...new Set(threads.rank.filter((_, row) => threads.frame[row] === FRAME_LEFT_OUT))];
    const unread = [...ranks.unreadReason.keys()].filter(rank => ranks.unreadReason[rank] > 0);
    fill(byId("stack-tree"), [
        ...branchesOf(NO_FRAME),
        leftOut.length > 0 && make("p", "incomplete", ...withCommands(
            `${formatRanks(leftOut)}: stacks left out of this page; \`mpiwhy stacks\` shows them`)),
        unread.length > 0 &&
            make("p", "incomplete", `${formatRanks(unread)}: exited, or not read in full; select one to see why`),
    ]);
}
