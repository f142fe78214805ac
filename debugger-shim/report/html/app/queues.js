// Shows the queues of all ranks, with a filter. A queue that is not listed completely may hold a match, so its
// note stays visible for as long as the filter includes its rank and its kind.

const PAGE_ROWS = 20, SHOWN_NOTES = 12;

const filters = /** @type {HTMLFormElement} */ (byId("filters"));

/** @param {string} name */
function filterField(name) {
    return /** @type {HTMLInputElement} */ (filters.elements.namedItem(name));
}

const NUMBER_HELP = "Write ranks, peers and tags as 0,4-7. The peer or tag \"any\" finds wildcard receives.";

/**
 * Returns the first and last value of a part such as "4-7", or null if it is malformed.
 * @param {string} part in lower case
 * @param {boolean} hasWildcards
 */
function parseRange(part, hasWildcards) {
    if (/^(any|mpi_any_source|mpi_any_tag)$/.test(part) && hasWildcards) {
        return [ANY, ANY];
    }
    if (/^(any|all|\*)$/.test(part)) {
        return [0, Infinity];
    }
    const ends = /^(\d+)\s*(?:-\s*(\d+))?$/.exec(part) || [];
    const first = Number(ends[1]), last = Number(ends[2] || ends[1]);
    return part === "?" ? [UNREAD, UNREAD] : first <= last ? [first, last] : null;
}

/**
 * Parses a field such as "0,4-7" into a predicate. Returns null if it is malformed.
 * @param {string} name
 * @returns {?(value: number) => boolean}
 */
function numberFilter(name) {
    const field = filterField(name);
    const parts = field.value.toLowerCase().split(",").map(part => part.trim()).filter(Boolean)
        .map(part => parseRange(part, name !== "ranks"));
    const ranges = parts.flatMap(range => range ? [range] : []);
    field.setCustomValidity(ranges.length === parts.length ? "" : NUMBER_HELP);
    // A wildcard could match any number, and an unread value could be anything.
    return ranges.length < parts.length ? null : value => ranges.length === 0 || value === UNREAD ||
        ranges.some(([first, last]) => value <= last && (first <= value || value === ANY));
}

/** @returns {(row: number) => boolean} */
function textFilter() {
    const wanted = filterField("text").value.trim().toLowerCase();
    if (!wanted) {
        return () => true;
    }
    const inText = job.strings.map(text => text.toLowerCase().includes(wanted));
    const inLocation = job.locations.map((_, location) => locationText(location).toLowerCase().includes(wanted));
    return row => inText[messages.comm[row]] || inText[messages.call[row]] || inText[messages.data[row]] ||
        inLocation[messages.location[row]];
}

/**
 * Says why a queue is not listed completely.
 * @param {number} row of `partialQueues`
 */
function formatPartialQueue(row) {
    const why = job.strings[partialQueues.why[row]];
    if (partialQueues.unknown[row]) {
        return why ? `unknown: ${why}` : "unknown";
    }
    const cut = partialQueues.leftOut[row] > 0 && "the rest is left out of this page; `mpiwhy queues` lists it";
    return `seen in part: ${joined("; ", why, cut)}`;
}

/** @param {(rank: number, queue: number) => boolean} isInView */
function partialQueueNotes(isInView) {
    /** @type {Map<number, number[]>} */
    const alike = new Map();
    partialQueues.rank.forEach((rank, row) => {
        if (isInView(rank, partialQueues.queue[row])) {
            const { why, unknown, leftOut, queue } = partialQueues;
            const key = QUEUE_NAMES.length * (4 * why[row] + 2 * unknown[row] + Math.sign(leftOut[row])) + queue[row];
            const rows = alike.get(key) || [];
            rows.push(row);
            alike.set(key, rows);
        }
    });
    const remarks = [...alike.values()].slice(0, SHOWN_NOTES).map(rows => {
        const who = formatRanks(rows.map(row => partialQueues.rank[row]));
        return `${who}: ${QUEUE_NAMES[partialQueues.queue[rows[0]]]} queue ${formatPartialQueue(rows[0])}`;
    });
    if (alike.size > SHOWN_NOTES) {
        remarks.push("more queues are unknown or seen in part; filter by rank to see why");
    }
    return remarks.map(remark => make("p", "incomplete", ...withCommands(remark)));
}

/** @param {number} row of `messages` */
function messageDirection(row) {
    return QUEUE_NAMES[messages.queue[row]] === "send" ? "to" : "from";
}

/** @param {number[]} rows */
function messageTable(rows) {
    const headings = ["Rank", "Queue", "Peer", "Tag", "Bytes", "Communicator", "Call", "Line"];
    if (rows.some(row => messages.data[row] > 0)) {
        headings.push("Data");
    }
    return listing(headings, rows.map(row => tableRow("message", ...[
        rankLink(messages.rank[row]),
        QUEUE_NAMES[messages.queue[row]],
        make("span", "", `${messageDirection(row)}\u00a0`, peerLink(messages.peer[row])),
        formatValue(messages.tag[row]),
        formatValue(messages.bytes[row]),
        job.strings[messages.comm[row]],
        job.strings[messages.call[row]] || "-",
        sourceLink(messages.location[row]),
        job.strings[messages.data[row]],
    ].slice(0, headings.length))));
}

/** @param {number[]} rows */
function pagedMessages(rows) {
    const table = make("div", ""), position = make("span", "soft");
    let start = 0;
    /** @param {number} pages */
    const turn = pages => {
        start += pages * PAGE_ROWS;
        const end = Math.min(start + PAGE_ROWS, rows.length);
        fill(table, [messageTable(rows.slice(start, end))]);
        position.textContent = `${start + 1}-${end} of ${rows.length.toLocaleString("en")}`;
        [back.disabled, forward.disabled] = [start === 0, end === rows.length];
    };
    const back = button("", () => turn(-1), "Previous"), forward = button("", () => turn(1), "Next");
    turn(0);
    return make("div", "", table, rows.length > PAGE_ROWS && make("div", "pager", back, forward, position));
}

function showQueues() {
    const [hasRank, hasPeer, hasTag] = ["ranks", "peer", "tag"].map(numberFilter);
    if (!hasRank || !hasPeer || !hasTag) {
        byId("queue-count").textContent = "";
        fill(byId("queue-list"), [make("p", "remark", NUMBER_HELP)]);
        return;
    }
    const kind = filterField("queue").value, rankClass = filterField("class").value, hasText = textFilter();
    /** @type {(rank: number, queue: number) => boolean} */
    const isInView = (rank, queue) => (kind === "" || queue === Number(kind)) &&
        (rankClass === "" || ranks.rankClass[rank] === Number(rankClass)) && hasRank(rank);
    /** @type {number[]} */
    const rows = [];
    messages.rank.forEach((rank, row) => {
        if (isInView(rank, messages.queue[row]) && hasPeer(messages.peer[row]) && hasTag(messages.tag[row]) &&
            hasText(row)) {
            rows.push(row);
        }
    });
    const remarks = partialQueueNotes(isInView);
    const total = messages.rank.length;
    const nothing = remarks.length > 0 ? "Nothing matches in what could be listed. The queues above may hold more."
        : total > 0 ? "No entry matches." : "These queues are empty.";
    byId("queue-count").textContent =
        `${rows.length.toLocaleString("en")} of ${counted(total, "listed entry", "listed entries")}`;
    fill(byId("queue-list"), [...remarks, rows.length > 0 ? pagedMessages(rows) : make("p", "remark", nothing)]);
}

/**
 * @param {"ranks" | "class"} field
 * @param {number} value
 */
function showQueuesOf(field, value) {
    for (const name of FILTER_NAMES) {
        filterField(name).value = name === field ? String(value) : "";
    }
    showQueues();
    goToSection("queues");
}

function applyFilters() {
    showQueues();
    saveView("replaceState");
}

function watchFilters() {
    filterField("class").append(...job.classes.map((rankClass, i) => new Option(rankClass.who, String(i))));
    filters.addEventListener("input", applyFilters);
    filters.addEventListener("submit", event => event.preventDefault());
    // The fields are cleared only after the event.
    filters.addEventListener("reset", () => setTimeout(applyFilters));
}
