// The panel for one rank: its calls, its stacks and its queues. A group is shown through its members.

const SHOWN_MESSAGES = 8;

/**
 * @param {string} title
 * @param {...Content} contents
 */
function part(title, ...contents) {
    return make("section", "", make("h3", "", title), ...contents);
}

/**
 * @param {number} rank
 * @param {-1 | 1} way
 */
function memberButton(rank, way) {
    const fold = ranks.fold[rank];
    const next = way > 0 ? ranks.fold.indexOf(fold, rank + 1) : ranks.fold.subarray(0, rank).lastIndexOf(fold);
    const id = way > 0 ? "next-member" : "previous-member";
    const element = button("", () => {
        selectRank(next);
        byId(id).focus();
    }, way > 0 ? "\u203a" : "\u2039");
    element.setAttribute("aria-label", `${way > 0 ? "Next" : "Previous"} rank of this group`);
    return Object.assign(element, { id, disabled: next < 0 });
}

/** @param {number} rank */
function identity(rank) {
    const fold = job.folds[ranks.fold[rank]];
    const process = joined(", ", job.texts[ranks.host[rank]], ranks.pid[rank] > 0 && `pid ${ranks.pid[rank]}`);
    return make("section", "",
        make("div", "title", make("h2", "", `Rank ${rank}`),
            fold.role !== "bystander" && make("span", fold.role === "culprit" ? "pill bad" : "pill", fold.role),
            fold.onCycle && make("span", "pill bad", "in the cycle"),
            fold.count > 1 && memberButton(rank, -1), fold.count > 1 && memberButton(rank, 1)),
        fold.count > 1 && make("p", "soft", ...breakable(`one of ${fold.who}`)),
        make("p", "soft", process),
        ranks.unread_reason[rank] > 0 && make("p", "gap", ...withCommands(job.texts[ranks.unread_reason[rank]])));
}

/** @param {number} row of `needs` */
function needItem(row) {
    const comm = job.texts[needs.comm[row]], awaited = job.texts[needs.awaited[row]];
    const isTransfer = needs.peer[row] !== ABSENT;
    return make("li", "mono", job.texts[needs.call[row]],
        isTransfer && " ", isTransfer && peerLink(needs.peer[row]), isTransfer && `, tag ${spellValue(needs.tag[row])}`,
        comm && `${isTransfer ? "," : " on"} ${comm}`, awaited && `, for ${awaited}`);
}

/** @param {number} thread a row of `threads` */
function callPart(thread) {
    const lasted = job.texts[threads.lasted[thread]], leftOut = threads.needsLeftOut[thread];
    const rows = rowsWith(needs.thread, thread), underWay = rows.filter(row => !needs.lacking[row]);
    return part("Call",
        make("p", "", threads.polls[thread] ? "Polls with " : "In ",
            make("b", "mono", job.texts[threads.call[thread]]), lasted && ` for ${lasted}`),
        make("ul", "", ...rows.filter(row => needs.lacking[row]).map(needItem)),
        underWay.length > 0 && make("details", "soft", make("summary", "", `${underWay.length} under way`),
            make("ul", "", ...underWay.map(needItem))),
        leftOut > 0 && make("p", "soft", `${leftOut} more left out of this page`),
        make("p", "mono soft", placeText(threads.place[thread])),
        excerptAround(threads.place[thread]));
}

/** @param {number} rank */
function outsidePart(rank) {
    return part("Call", make("p", "", "Not in an MPI call"), make("p", "mono soft", placeText(ranks.place[rank])),
        excerptAround(ranks.place[rank]));
}

/**
 * @param {number} thread a row of `threads`
 * @param {number} position among the rank's
 */
function stackPart(thread, position) {
    const frame = threads.frame[thread], count = threads.count[thread];
    const title = count > 1 ? `Stack of ${count} threads` : position > 0 ? "Stack of another thread" : "Stack";
    return part(title, ...stackOf(frame).map(frameRow),
        frame === NO_FRAME && make("p", "gap", "unknown"),
        frame === FRAME_LEFT_OUT &&
            make("p", "gap", ...withCommands("left out of this page; `mpiwhy stacks` shows it")));
}

/** @param {number} row of `messages` */
function messageItem(row) {
    const size = messages.bytes[row] >= 0 ? counted(messages.bytes[row], "byte") : "? bytes";
    const data = job.texts[messages.data[row]];
    return make("li", "mono", messagePeer(row),
        `, tag ${spellValue(messages.tag[row])}, ${size}, ${job.texts[messages.comm[row]]}`,
        data && make("div", "soft", data));
}

/** @param {number} rank */
function queuesPart(rank) {
    const entries = rowsWith(messages.rank, rank), remarks = rowsWith(gaps.rank, rank), fold = ranks.fold[rank];
    return part("Queues", ...QUEUE_NAMES.map((name, queue) => {
        const rows = entries.filter(row => messages.queue[row] === queue);
        const gap = remarks.find(row => gaps.queue[row] === queue);
        return make("div", `queue ${name}`,
            make("h4", "", name, rows.length === 0 && gap === undefined && make("span", "soft", ": empty")),
            make("ul", "", ...rows.slice(0, SHOWN_MESSAGES).map(messageItem)),
            rows.length > SHOWN_MESSAGES &&
                button("link", () => showQueuesOf("ranks", rank), `and ${rows.length - SHOWN_MESSAGES} more`),
            gap !== undefined && make("p", "gap", ...withCommands(spellGap(gap))));
    }), job.folds[fold].count > 1 && button("link more", () => showQueuesOf("fold", fold), "The whole group's queues"));
}

/** @param {number} rank */
function showRank(rank) {
    const own = rowsWith(threads.rank, rank), waiting = own.filter(thread => threads.call[thread] > 0);
    markFold(ranks.fold[rank]);
    fill(byId("inspector"), [
        identity(rank),
        ...waiting.map(callPart),
        own.length > 0 && waiting.length === 0 && outsidePart(rank),
        ...own.map(stackPart),
        queuesPart(rank),
    ]);
}

/** @param {number} rank */
function selectRank(rank) {
    const inspector = byId("inspector");
    const hadFocus = inspector.contains(document.activeElement);
    showRank(rank);
    inspector.scrollTop = 0;
    // On a narrow screen the panel lies below all else.
    if (hadFocus || getComputedStyle(inspector).position === "static") {
        inspector.focus();
    }
}
