// Shows the verdict and its findings, in the words of the text report.

/**
 * @param {Evidence} row
 * @param {number} index
 * @param {Evidence[]} rows
 */
function evidenceRow(row, index, rows) {
    const previous = rows[index - 1];
    const followsError = previous && previous.kind === "error" && row.kind !== "error" && previous.who === row.who;
    return make("div", row.isCause ? "row cause" : "row",
        make("p", "sentence", followsError ? "and now" : rankLink(row.first, ...breakable(row.who)), " ",
            ...row.kind === "error" ? [row.what] : withCommands(row.what)),
        callPath(row.path, row.sharedCallers),
        row.remark && make("p", "path soft", `(${row.remark})`));
}

/** @param {Evidence[]} rows */
function evidenceRows(rows) {
    const earlier = rows.filter(row => row.kind === "earlier");
    const histories = [...new Set(earlier.map(row => row.who))].map(who => make("details", "row history",
        make("summary", "", `the last MPI calls of ${who} before the hang, oldest first:`),
        make("div", "path", ...earlier.filter(row => row.who === who).map(row => pathFrame(row.path[0], row.what)))));
    return [...rows.filter(row => row.kind !== "earlier").map(evidenceRow), ...histories];
}

/**
 * @param {Finding} finding
 * @param {number} index
 */
function findingCard(finding, index) {
    const lead = `${index > 0 ? "also" : "but"} ${finding.proven ? "deadlocked" : "stalled"}: `;
    return make("article", "finding card",
        (index > 0 || job.verdict === "running") && make("h3", "", lead, finding.headline),
        ...evidenceRows(finding.evidence),
        index === 0 && valueList(),
        make("p", "help", make("b", "", "help:"), make("span", "text", ...withCommands(finding.help)),
            make("code", "soft", finding.cause)));
}

function runningCard() {
    return make("article", "finding card", ...evidenceRows(job.positions), job.findings.length === 0 && valueList(),
        job.runningHelp &&
            make("p", "help", make("b", "", "help:"), make("span", "text", ...withCommands(job.runningHelp))));
}

function showFindings() {
    const OPEN_FINDINGS = 3;
    fill(byId("headline"), [make("span", `verdict ${job.verdict}`, `${job.verdict}:`), " ", job.summary]);
    const cards = job.findings.map(findingCard);
    const later = cards.splice(OPEN_FINDINGS);
    const notes = [...job.notes];
    if (job.findingCount > job.findings.length) {
        notes.unshift("`mpiwhy --json` lists " + counted(job.findingCount - job.findings.length, "more finding"));
    }
    if (job.noteCount > job.notes.length) {
        notes.push("`mpiwhy --json` lists " + counted(job.noteCount - job.notes.length, "more note"));
    }
    fill(byId("finding-list"), [
        (cards.length === 0 || job.positions.length > 0) && runningCard(),
        ...cards,
        later.length > 0 &&
            make("details", "", make("summary", "note", counted(later.length, "more finding")), ...later),
        ...anomalyNotes(),
        ...notes.map(note => make("p", "note", make("b", "", "note: "), ...withCommands(note))),
    ]);
}
