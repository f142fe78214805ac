// Formats the ranks, values and phrases that several sections of the page show.

/**
 * Marks up the commands and code that reports put in backquotes.
 * @param {string} text
 */
function withCommands(text) {
    return text.split(/`([^`]+)`/).map((piece, i) => i % 2 ? make("code", "", piece) : piece);
}

/**
 * @param {number} rank
 * @param {...Content} label
 */
function rankLink(rank, ...label) {
    return button("link", () => selectRank(rank), ...label.length > 0 ? label : [String(rank)]);
}

/**
 * Lets a set of ranks wrap at its commas.
 * @param {string} text
 */
function breakable(text) {
    return text.split(",").flatMap((piece, i) => i > 0 ? [",", make("wbr", ""), piece] : [piece]);
}

/**
 * @param {string} separator
 * @param {...(string | null | false)} pieces those that are empty are left out
 */
function joined(separator, ...pieces) {
    return pieces.filter(Boolean).join(separator);
}

/** @param {number} value a peer, a tag or a size */
function formatValue(value) {
    return value === ANY ? "any" : value === UNREAD ? "?" : value === ABSENT ? "-" : String(value);
}

/** @param {number} peer */
function peerLink(peer) {
    return peer >= 0 ? rankLink(peer) : formatValue(peer);
}

/** @param {number} peer */
function peerInWords(peer) {
    return peer >= 0 ? rankLink(peer, `rank ${peer}`) : peer === ANY ? "any rank" : "an unknown rank";
}

/** @param {number} tag */
function tagInWords(tag) {
    return tag >= 0 ? `tag ${tag}` : tag === ANY ? "any tag" : "an unknown tag";
}

/** @param {number} location */
function locationText(location) {
    return location ? job.locations[location].text : "";
}

/**
 * @param {number} count
 * @param {string} one
 */
function counted(count, one, many = one + "s") {
    return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/**
 * Returns "ranks 0,4-7", as in the text reports.
 * @param {number[]} rising
 */
function formatRanks(rising) {
    const SHOWN_RANGES = 6;
    const ranges = [];
    let end = 0;
    while (end < rising.length && ranges.length < SHOWN_RANGES) {
        const first = rising[end++];
        while (rising[end] === rising[end - 1] + 1) {
            end++;
        }
        ranges.push(rising[end - 1] === first ? `${first}` : `${first}-${rising[end - 1]}`);
    }
    const rest = end < rising.length ? `,... (${rising.length} in all)` : "";
    return `${rising.length === 1 ? "rank" : "ranks"} ${ranges.join(",")}${rest}`;
}
