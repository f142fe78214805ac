// Shows the selected rank's error, calls, stacks, variables and queues. A class of ranks is shown one member at a time.

const SHOWN_MESSAGES = 8;

/**
 * @param {string} title
 * @param {...Content} contents
 */
function section(title, ...contents) {
    return make("section", "", make("h3", "", title), ...contents);
}

/**
 * @param {number} rank
 * @param {-1 | 1} direction
 */
function memberButton(rank, direction) {
    const classOf = ranks.rankClass, own = classOf[rank];
    const next = direction > 0 ? classOf.indexOf(own, rank + 1) : classOf.subarray(0, rank).lastIndexOf(own);
    const id = direction > 0 ? "next-member" : "previous-member";
    const element = button("", () => {
        selectRank(next);
        byId(id).focus();
    }, direction > 0 ? "\u203a" : "\u2039");
    element.setAttribute("aria-label", `${direction > 0 ? "Next" : "Previous"} rank of this group`);
    return Object.assign(element, { id, disabled: next < 0 });
}

/** @param {number} rank */
function identity(rank) {
    const { mark, onCycle, count, who } = job.classes[ranks.rankClass[rank]], reason = ranks.unreadReason[rank];
    const process = joined(", ", job.strings[ranks.host[rank]], ranks.pid[rank] > 0 && `pid ${ranks.pid[rank]}`);
    return make("section", "",
        make("div", "title", make("h2", "", `Rank ${rank}`),
            mark && make("span", "pill bad", mark),
            onCycle && make("span", "pill bad", "in the cycle"),
            count > 1 && memberButton(rank, -1), count > 1 && memberButton(rank, 1)),
        count > 1 && make("p", "soft", ...breakable(`one of ${who}`)),
        make("p", "soft", process),
        reason > 0 && make("p", "incomplete", ...withCommands(job.strings[reason])));
}

/** @param {number} row of `errors` */
function errorSection(row) {
    const [sentence, message, note] = [errors.sentence, errors.message, errors.note]
        .map(column => job.details.strings[column[row]]);
    const traceback = job.tracebacks[errors.traceback[row]];
    return section("Error", make("p", "error", `Rank ${errors.rank[row]} ${sentence}`),
        message && make("details", "", make("summary", "soft", "The whole message"),
            make("pre", "", message.replace(/\\x0a/g, "\n"))),
        traceback ? tracebackOf(traceback) : make("p", "incomplete", "Its traceback is left out of this page"),
        note && make("p", "soft", `(${note})`));
}

/** @param {number} row of `awaited` */
function awaitedItem(row) {
    const comm = job.strings[awaited.comm[row]], members = job.strings[awaited.ranks[row]];
    const isMessage = awaited.peer[row] !== ABSENT;
    return make("li", "mono", job.strings[awaited.call[row]],
        ...isMessage ? [" ", peerInWords(awaited.peer[row]), `, ${tagInWords(awaited.tag[row])}`] : [],
        comm && `${isMessage ? "," : ""} on ${comm}`, members && `, which waits for ${members}`);
}

/** @param {number} thread a row of `threads` */
function callSection(thread) {
    const lasted = job.strings[threads.lasted[thread]], leftOut = threads.awaitedLeftOut[thread];
    const mpiCall = job.strings[threads.mpiCall[thread]];
    const rows = rowsWith(awaited.thread, thread), underWay = rows.filter(row => !awaited.isBlocked[row]);
    return section("Call",
        make("p", "", threads.polls[thread] ? "Polls with " : "In ",
            make("b", "mono", job.strings[threads.call[thread]]), mpiCall && ` (${mpiCall})`,
            lasted && ` for ${lasted}`),
        make("ul", "", ...rows.filter(row => awaited.isBlocked[row]).map(awaitedItem)),
        underWay.length > 0 && Object.assign(
            make("details", "soft", make("summary", "", `${underWay.length} under way`),
                make("ul", "", ...underWay.map(awaitedItem))), { open: underWay.length === rows.length }),
        leftOut > 0 && make("p", "soft", `${leftOut} more left out of this page`),
        make("p", "mono soft", locationText(threads.location[thread])),
        excerptAround(threads.location[thread]));
}

/** @param {number} rank */
function outsideSection(rank) {
    return section("Call", make("p", "", "Not in an MPI call"),
        make("p", "mono soft", locationText(ranks.location[rank])), excerptAround(ranks.location[rank]));
}

/**
 * @param {number} thread a row of `threads`
 * @param {number} position among the rank's stacks
 * @param {number[][]} scopes the rank's variables that have no place yet
 */
function stackSection(thread, position, scopes) {
    const frame = threads.frame[thread], count = threads.count[thread];
    const title = count > 1 ? `Stack of ${count} threads` : position > 0 ? "Stack of another thread" : "Stack";
    const frames = frameRows(stackOf(frame),
        shown => count === 1 && takeVariables(scopes, threads.position[thread], job.frames[shown].location));
    return section(title, make("div", "stack", ...frames),
        frame === NO_FRAME && make("p", "incomplete", "unknown"),
        frame === FRAME_LEFT_OUT &&
            make("p", "incomplete", ...withCommands("left out of this page; `mpiwhy stacks` shows it")));
}

/** @param {number} row of `messages` */
function messageItem(row) {
    const size = messages.bytes[row] >= 0 ? counted(messages.bytes[row], "byte") : "size unknown";
    const data = job.strings[messages.data[row]];
    return make("li", "mono", `${messageDirection(row)} `, peerInWords(messages.peer[row]),
        `, ${tagInWords(messages.tag[row])}, ${size}, on ${job.strings[messages.comm[row]]}`,
        data && make("div", "soft", data));
}

/** @param {number} rank */
function queuesSection(rank) {
    const entries = rowsWith(messages.rank, rank), partials = rowsWith(partialQueues.rank, rank);
    const own = ranks.rankClass[rank], isInGroup = job.classes[own].count > 1;
    return section("Queues", ...QUEUE_NAMES.map((name, queue) => {
        const rows = entries.filter(row => messages.queue[row] === queue);
        const partial = partials.find(row => partialQueues.queue[row] === queue);
        return make("div", `queue ${name}`,
            make("h4", "", name, rows.length === 0 && partial === undefined && make("span", "soft", ": empty")),
            make("ul", "", ...rows.slice(0, SHOWN_MESSAGES).map(messageItem)),
            rows.length > SHOWN_MESSAGES &&
                button("link", () => showQueuesOf("ranks", rank), `and ${rows.length - SHOWN_MESSAGES} more`),
            partial !== undefined && make("p", "incomplete", ...withCommands(formatPartialQueue(partial))));
    }), isInGroup && button("link more", () => showQueuesOf("class", own), "The whole group's queues"));
}

/** @param {number} rank */
function showRank(rank) {
    const own = rowsWith(threads.rank, rank), waiting = own.filter(thread => threads.call[thread] > 0);
    const scopes = variablesByScope(rank);
    markClass(ranks.rankClass[rank]);
    fill(byId("rank-panel"), [
        identity(rank),
        ...rowsWith(errors.rank, rank).map(errorSection),
        ...waiting.map(callSection),
        own.length > 0 && waiting.length === 0 && outsideSection(rank),
        ...own.map((thread, position) => stackSection(thread, position, scopes)),
        otherVariablesSection(rank, scopes),
        queuesSection(rank),
    ]);
}

/** @param {number} rank */
function selectRank(rank) {
    const panel = byId("rank-panel");
    const hadFocus = panel.contains(document.activeElement);
    setSelectedRank(rank);
    saveView("pushState");
    panel.scrollTop = 0;
    // On a narrow screen the panel is below everything else, so it must be scrolled into view.
    if (hadFocus || getComputedStyle(panel).position === "static") {
        panel.focus({ preventScroll: true });
        panel.scrollIntoView({ block: "nearest" });
    }
}
