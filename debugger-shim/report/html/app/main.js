// Puts the page together.

function showJob() {
    const hosts = new Set(ranks.host.filter(Boolean)).size;
    const size = counted(rankCount, "rank") + (hosts > 1 ? ` on ${counted(hosts, "host")}` : "");
    byId("job").textContent = joined(" \u00b7 ", job.program, size);
    byId("writer").textContent =
        `Made by ${job.writer}. Keys: g goes to a rank, i to the selected rank's panel, / to the queue filter.`;
    document.title = `${job.verdict}: ${job.summary}`;
}

function watchKeys() {
    const field = /** @type {HTMLInputElement} */ (byId("go-rank"));
    field.max = String(rankCount - 1);
    field.placeholder = `0-${field.max}`;
    byId("go").addEventListener("submit", event => {
        event.preventDefault();
        selectRank(field.valueAsNumber);
        field.select();
    });
    const shortcuts = new Map([["g", field], ["i", byId("rank-panel")], ["/", filterField("text")]]);
    document.addEventListener("keydown", event => {
        const target = shortcuts.get(event.key);
        const isTyping = event.target instanceof Element && event.target.matches("#filters input, select");
        if (target && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) {
            event.preventDefault();
            target.focus();
        }
    });
}

byId("page").hidden = false;
showJob();
showFindings();
showGraph();
showSource();
showQueues();
showStacks();
showTimeline();
showRank(job.findings.length > 0 && job.findings[0].evidence.length > 0 ? job.findings[0].evidence[0].first : 0);
watchFilters();
watchKeys();
byId("plain").hidden = true;
