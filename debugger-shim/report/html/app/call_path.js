// Shows call paths and tracebacks: a line for each frame, innermost first, with its statement.

/**
 * @param {number} location or minus the number of frames that the page leaves out there
 * @param {?string} text what to show in place of the statement
 */
function pathFrame(location, text = null) {
    if (location < 0) {
        return make("div", "frame soft", `(${counted(-location, "frame")} left out of this page)`);
    }
    const statement = text || job.locations[location].statement;
    return make("div", "frame", sourceLink(location), statement ? make("span", "statement", statement) : null);
}

/**
 * Returns a button that gives way to the frames that it stands for.
 * @param {string} what
 * @param {() => Content[]} makeFrames
 */
function fold(what, makeFrames) {
    const element = button("link fold", () => {
        const frames = make("div", "unfolded", ...makeFrames());
        element.replaceWith(Object.assign(frames, { tabIndex: -1 }));
        frames.focus({ preventScroll: true });
    }, `show ${what}`);
    return element;
}

/**
 * Returns rows for consecutive frames. A long run of frames that are not the user's keeps only its ends.
 * @param {number[]} frames
 * @param {(frame: number) => number} locationOf
 * @param {(frame: number) => Content[]} rowsOf
 */
function withLibrariesFolded(frames, locationOf, rowsOf) {
    const SHORTEST_FOLDED = 5;
    /** @type {number[][]} */
    const runs = [[]];
    for (const frame of frames) {
        const location = job.locations[locationOf(frame)];
        if (!location || location.isUsers || location.mpi) {
            runs.push([frame], []);
        } else {
            runs[runs.length - 1].push(frame);
        }
    }
    return runs.flatMap(run => run.length < SHORTEST_FOLDED ? run.flatMap(rowsOf) : [
        ...rowsOf(run[0]),
        fold(`${run.length - 2} frames inside libraries`, () => run.slice(1, -1).flatMap(rowsOf)),
        ...rowsOf(run[run.length - 1]),
    ]);
}

/** @param {Path} path */
function tracebackOf(path) {
    return make("div", "path", ...withLibrariesFolded(path, location => location, location => [pathFrame(location)]));
}

/**
 * @param {Path} path
 * @param {string} noun
 */
function foldedFrames(path, noun) {
    const count = path.reduce((sum, location) => sum + Math.max(1, -location), 0);
    return count > 0 && fold(counted(count, noun), () => path.map(location => pathFrame(location)));
}

/**
 * Returns the frames up to the function in which a finding's paths meet.
 * @param {Path} path
 * @param {number} sharedCallers how many outer frames lie beyond it
 */
function partingFrames(path, sharedCallers) {
    let end = path.length;
    for (let shared = sharedCallers; shared > 0 && end > 1;) {
        shared -= Math.max(1, -path[--end]);
    }
    return path.slice(0, end);
}

/**
 * A long path shows both of its ends: the call, and the line at which it parts from the other paths.
 * @param {Path} path
 * @param {number} sharedCallers
 */
function callPath(path, sharedCallers) {
    const AT_EACH_END = 4, end = partingFrames(path, sharedCallers).length;
    const [inner, outer] = end > 2 * AT_EACH_END + 1 ? [AT_EACH_END, end - AT_EACH_END] : [end, end];
    return make("div", "path", ...path.slice(0, inner).map(location => pathFrame(location)),
        foldedFrames(path.slice(inner, outer), "more frame"),
        ...path.slice(outer, end).map(location => pathFrame(location)), foldedFrames(path.slice(end), "caller"));
}
