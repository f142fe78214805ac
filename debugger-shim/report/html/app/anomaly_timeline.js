// Shows the snapshot's anomalies with a lane for each rank, on a time axis that ends at the inspection.

/**
 * Returns round times before the inspection, in seconds. The first is at least `span`.
 * @param {number} span
 */
function axisTicks(span) {
    const MAX_STEPS = 6;
    const steps = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600, 43200];
    const step = steps.find(candidate => candidate * MAX_STEPS >= span) ||
        86400 * Math.ceil(span / MAX_STEPS / 86400);
    const [unit, name] = step >= 3600 ? [3600, "h"] : step >= 60 ? [60, "min"] : [1, "s"];
    const count = Math.max(1, Math.ceil(span / step));
    return [...Array(count + 1).keys()].map(i => (count - i) * step)
        .map(age => ({ age, label: age > 0 ? `\u2212${age / unit} ${name}` : "inspection" }));
}

/** @param {Anomaly} anomaly */
function anomalyItem(anomaly) {
    return make("details", "anomaly",
        make("summary", "", make("span", "pill", `${anomaly.ago} ago`), " ", anomaly.sentence),
        make("pre", "", anomaly.details),
        excerptAround(anomaly.location));
}

const anomalyItems = job.anomalies.map(anomalyItem);

/** @param {Anomaly} anomaly */
function openAnomaly(anomaly) {
    const item = anomalyItems[job.anomalies.indexOf(anomaly)];
    setSelectedRank(anomaly.rank);
    saveView("pushState");
    anomalyItems.forEach(other => other.toggleAttribute("open", other === item));
    item.scrollIntoView({ block: "nearest" });
}

/** Returns the latest anomalies for the top of the page. A finding already describes those that go on. */
function anomalyNotes() {
    const NOTED = 3;
    const noted = job.anomalies.filter(anomaly => job.findings.length === 0 || !anomaly.ongoing);
    return [
        ...noted.slice(-NOTED).map(anomaly => make("p", "notice card",
            button("link", () => openAnomaly(anomaly), `anomaly ${anomaly.ago} ago`), `: ${anomaly.sentence}`)),
        noted.length > NOTED && make("p", "note",
            button("link", () => goToSection("anomalies"), `All ${job.anomalies.length} anomalies`)),
    ];
}

function showTimeline() {
    if (job.anomalies.length === 0) {
        fill(byId("timeline"), [make("p", "remark", ...withCommands(
            "None are recorded. They can be found only in a job that was started with `mpiwhy run`."))]);
        return;
    }
    const anomalies = [...job.anomalies].sort((a, b) => b.age - a.age);
    const items = anomalies.map(anomaly => anomalyItems[job.anomalies.indexOf(anomaly)]);
    const ticks = axisTicks(anomalies[0].age);
    /**
     * @param {HTMLElement} element
     * @param {number} age
     */
    const placed = (element, age) => {
        element.style.left = `${100 * (1 - age / ticks[0].age)}%`;
        return element;
    };
    const bars = anomalies.map(anomaly => {
        const bar = button(anomaly.ongoing ? "span ongoing" : "span", () => openAnomaly(anomaly));
        bar.title = anomaly.sentence;
        bar.style.width = `${100 * Math.min(anomaly.seen, anomaly.age) / ticks[0].age}%`;
        return placed(bar, anomaly.age);
    });
    const lanes = [...new Set(anomalies.map(anomaly => anomaly.rank))].sort((a, b) => a - b).flatMap(rank => [
        rankLink(rank, `rank ${rank}`),
        make("div", "lane", ...ticks.map(tick => placed(make("i", ""), tick.age)),
            ...bars.filter((_, i) => anomalies[i].rank === rank)),
    ]);
    const axis = make("div", "axis", ...ticks.map(tick => placed(make("span", "", tick.label), tick.age)));
    fill(byId("timeline"), [make("div", "lanes", ...lanes, make("span", ""), axis), ...items]);
}
