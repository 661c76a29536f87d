<template>
  <div class="dashboard" :class="{ dark }">
    <header>
      <h1>{{ panel.name }}</h1>
      <p class="description">{{ panel.description }}</p>
      <button @click="dark = !dark" :aria-pressed="String(dark)">Dark</button>
      <button class="primary-action" @click="save({ choice, count: ++saves })">Save as a scenario</button>
    </header>

    <form class="settings" aria-label="Settings" @submit.prevent>
      <fieldset v-for="sliders in panel.sections">
        <legend>{{ sliders[0].heading }}</legend>
        <div class="slider" v-for="{ label, key, heading, place, stops, start } in sliders">
          <span>{{ label }} = <span class="whole">{{ choice.sliders[place] }}</span></span>
          <button type="button" :title="`Back to ${start}`" :aria-label="`${heading}: ${label} back to ${start}`"
                  :disabled="choice.sliders[place] === start" @click="$set(choice.sliders, place, start)">↺</button>
          <input type="range" :name="key" :aria-label="`${heading}: ${label}`" :aria-valuetext="String(choice.sliders[place])"
                 :max="stops.length - 1" :value="stops.indexOf(choice.sliders[place])"
                 @input="$set(choice.sliders, place, stops[$event.target.value])">
        </div>
      </fieldset>
      <fieldset class="rules">
        <legend>Rules</legend>
        <label v-for="name in panel.rules">
          <input type="checkbox" :value="name" v-model="choice.rules" :disabled="name === panel.baseline"> {{ name }}
        </label>
      </fieldset>
      <label>Replications
        <select v-model="choice.replications">
          <option v-for="count in panel.replications" :value="count">{{ grouped(count) }}</option>
        </select>
      </label>
      <button type="button" class="undo" @click="choice = copy(panel.start)" :disabled="!changes.length">↺ All settings</button>
      <p class="note" v-if="panel.first_cell">Of the scenario's sweep, this starts from {{ panel.first_cell }}.</p>
    </form>

    <main :aria-busy="String(!isCurrent)">
      <p class="status" role="status">{{ status }}</p>
      <p class="problem" role="alert" v-if="problem">{{ problem }}</p>
      <p class="problem" role="alert" v-if="notice">{{ notice }} <button @click="notice = ''">OK</button></p>
      <div class="results" :class="{ outdated: !isCurrent }" v-if="view">
        <section class="finding" aria-label="Finding">
          <p class="prose" v-for="sentence in view.findings"><span v-for="piece in pieces(sentence)">{{ piece }}</span></p>
        </section>

        <div class="player" ref="player">
          <button class="primary-action" @click="playing ? pause() : play()" :title="playing ? 'Pause' : 'Play'"
            >{{ playing ? "❚❚" : "▶" }}</button>
          <button @click="goTo(frame + 1)" :disabled="frame === lastFrame">Step</button>
          <button @click="goTo(0)">Reset</button>
          <input type="range" aria-label="Round" :aria-valuetext="String(round)" min="0" :max="lastFrame" :value="frame"
                 @input="goTo(+$event.target.value)">
          <strong class="round" :style="{ minWidth: 2 * grouped(lastRound).length + 8 + 'ch' }"
            >Round {{ grouped(round) }} of {{ grouped(lastRound) }}</strong>
        </div>
        <div class="replications">
          <label>Replication
            <input type="number" placeholder="all" min="0" :max="choice.replications - 1" :value="replication"
                   :style="{ width: String(choice.replications).length + 6 + 'ch' }" @input="pick($event.target)">
          </label>
          <button @click="replication = null" :disabled="replication === null">All</button>
          <button @click="watchLockIn(rule)" :disabled="!lockingRules.length || !isCurrent"
            >{{ lockingRules.length ? "Watch one lock in" : "No replication locked in" }}</button>
        </div>
        <p class="no-lock-in" role="status" v-if="wantsLockIn && lockingRules.length && !rule.locked.length">
          No replication locked in under {{ rule.label }}. Watch one under
          <button v-for="each in lockingRules" @click="watchLockIn(each)" :disabled="!isCurrent">{{ each.label }}</button>
        </p>
        <p class="extent prose"><span v-for="piece in pieces(`${view.extent}. ${view.standing[frame]}`)">{{ piece }}</span></p>

        <div class="plots">
          <section class="errors">
            <h2>Running error {{ isAlone ? `in replication ${latest.replication}` : "over all replications" }}</h2>
            <div class="plot" :style="{ '--letters': Math.max(...view.plot.errors.map(([, label]) => label.length)) }">
              <span class="tick up" v-for="[top, label] in view.plot.errors" :style="{ top: top + '%' }">{{ label }}</span>
              <span class="tick along" v-for="[left, label] in view.plot.rounds" :style="{ left: left + '%' }"
                >{{ label }}</span>
              <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="Each rule's error by round">
                <rect class="attack" v-for="[x, width, strength] in view.plot.attacks" :x="x" :width="width" height="100"
                      :opacity="strength"/>
                <line class="grid" v-for="[y] in view.plot.errors" x2="100" :y1="y" :y2="y"/>
                <polygon class="band" :points="rule.band" :style="look(rule)"/>
                <polyline v-for="each in view.rules" :points="each.line" :class="lineClass(each)" :style="look(each)"/>
                <polyline class="exact" :points="view.plot.exact"/>
              </svg>
              <div class="to-come" :style="{ left: across(round) }" v-if="frame < lastFrame"></div>
              <div class="lock-in" :class="{ late: 2 * rule.locked_from > lastRound }" v-if="rule.locked_from"
                   :style="{ left: across(rule.locked_from) }"><span>locked in from round {{ grouped(rule.locked_from) }}</span></div>
            </div>
            <p class="note">
              {{ view.plot.note }}.
              <template v-if="rule.band">Band: 95% interval.</template>
              <template v-if="view.plot.exact">Dots: plurality's theory.</template>
              <template v-if="view.plot.attacks.length">Red: attack.</template>
            </p>
          </section>

          <section class="weights" ref="weights">
            <h2>{{ isAlone ? "Its" : "Mean" }} weights under {{ rule.label }}</h2>
            <p class="note">
              Bars: voters. Dots: an equal share. ▶ plays the rounds. Pick a rule in the table.
              <template v-if="rule.negative">
                Red, to the left, is negative weight: that vote counts against the voter's choice. Shares are of all the weight.
              </template>
              <template v-if="rule.is_fitted">This rule keeps no weights: it is fitted anew to each round.</template>
              <template v-else-if="!rule.by_weight">These weights only describe the voters: this rule decides by more.</template>
            </p>
            <div class="groups">
              <div class="group" v-for="(group, place) in view.groups">
                <p>
                  <strong>{{ group.name }}</strong>
                  <span class="share">{{ share(rule.positive, place) }} {{ rule.negative ? "for their choice" : "of the weight" }}</span>
                  <span class="share" :class="{ against: rule.negative.shares[frame][place] >= 1 }" v-if="rule.negative"
                    >{{ share(rule.negative, place) }} against their choice</span>
                  <span class="note">{{ group.about }}</span>
                </p>
                <svg :viewBox="weightBox" preserveAspectRatio="none" aria-hidden="true">
                  <path :d="bars(rule.positive, group)" :style="{ '--own': group.colour }"/>
                  <path class="negative" :d="bars(rule.negative, group)" v-if="rule.negative"/>
                  <line class="zero" y2="1"/><line class="exact" x1="1" x2="1" y2="1"/>
                </svg>
              </div>
            </div>
          </section>

          <div class="numbers">
            <table>
              <tr><th>Rule</th><th v-for="header in view.table.headers">{{ header }}</th></tr>
              <tr v-for="(each, place) in view.rules" @mouseenter="pointedAt = each.name" @mouseleave="pointedAt = null">
                <td><label>
                  <input type="radio" name="rule" title="Show its weights" :checked="each === rule" @change="shown = each.name">
                  <svg aria-hidden="true"><polyline points="0,5 30,5" :class="lineClass(each)" :style="look(each)"/></svg>
                  <span class="name">{{ each.label }}</span>
                </label></td>
                <td v-for="([text, remark], column) in view.table.rows[place].map((field) => [field].flat())"
                    :data-header="view.table.headers[column]">
                  <span class="field prose"><span v-for="piece in pieces(text)">{{ piece }}</span></span>
                  <span class="note">{{ remark }}</span>
                </td>
              </tr>
            </table>
          </div>
        </div>

        <h2>What the terms mean</h2>
        <dl><div v-for="[term, meaning] in view.terms"><dt>{{ term }}</dt><dd>{{ meaning }}</dd></div></dl>
      </div>
    </main>
  </div>
</template>

<script>
module.exports = {
  data() {
    const dark = JSON.parse(sessionStorage.getItem("dark")) ?? matchMedia("(prefers-color-scheme: dark)").matches;
    return {
      dark, choice: { sliders: [], rules: [] }, replication: null, shown: null, notice: "",
      pointedAt: null, wantsLockIn: false, saves: 0, unsaved: "",
      wantedFrame: Infinity, playing: false, framesPlayed: 60, frameMilliseconds: 80, dragMilliseconds: 150,
    };
  },
  created() {
    Object.assign(this, this.copy(this.opening));
  },
  computed: {
    request() { return JSON.stringify({ choice: this.choice, replication: this.replication }); },
    changes() {
      const { choice, panel } = this, moved = panel.sections.flat().filter(({ place, start }) => choice.sliders[place] !== start);
      const hasOwnRules = panel.rules.every((name) => choice.rules.includes(name) === panel.start.rules.includes(name));
      return [
        ...moved.map(({ key, place }) => [key, choice.sliders[place]]),
        ...(hasOwnRules ? [] : choice.rules.map((name) => ["rule", name])),
        ...(choice.replications === panel.start.replications ? [] : [["replications", choice.replications]]),
      ];
    },
    // As link.py reads it.
    query() {
      const token = new URLSearchParams(location.search).get("token"), show = this.choice.rules.includes(this.shown) ? this.shown : null;
      const pairs = [["token", token], ["scenario", this.panel.name], ...this.changes, ["replication", this.replication], ["show", show]];
      return String(new URLSearchParams(pairs.filter(([, value]) => value !== null)));
    },
    latest() { return JSON.parse(this.answer) || {}; },
    view() { return this.latest.view; },
    isCurrent() { return this.request === JSON.stringify({ choice: this.latest.choice, replication: this.latest.replication }); },
    isAlone() { return this.latest.replication !== null; },
    problem() { return this.unsaved || (this.isCurrent && this.latest.problem); },
    status() {
      if (!this.isCurrent) return "Running…";
      return this.view && !this.view.is_final ? "Sampling rare errors. The numbers and the finding may still change." : "";
    },
    lastFrame() { return this.view.rounds.length - 1; },
    lastRound() { return this.view.rounds[this.lastFrame]; },
    frame() { return Math.min(this.wantedFrame, this.lastFrame); },
    round() { return this.view.rounds[this.frame]; },
    rule() {
      const rules = this.view.rules;
      return rules.find((each) => each.name === this.shown) || rules[1] || rules[0];
    },
    lockingRules() { return this.view.rules.filter((each) => each.locked.length); },
    weightBox() {
      const longest = (side, least) => (side?.bars ?? []).flat().reduce((most, bar) => Math.max(most, bar), least);
      const left = longest(this.rule.negative, 0);
      return `${-left} 0 ${left + longest(this.rule.positive, 1.5)} 1`;
    },
  },
  watch: {
    dark(isDark) { sessionStorage.setItem("dark", isDark); },
    request() {
      if (this.replication >= this.choice.replications) this.replication = null;
      this.unsaved = "";
      clearTimeout(this.asking);
      this.asking = setTimeout(() => this.ask(JSON.parse(this.request)), this.dragMilliseconds);
    },
    // Browsers limit how often the address may change.
    query() {
      clearTimeout(this.linking);
      this.linking = setTimeout(() => history.replaceState(null, "", `?${this.query}`), this.dragMilliseconds);
    },
    file({ name, text, problem }) {
      this.unsaved = problem ? `Not saved: ${problem}` : "";
      if (problem) return;
      const href = `data:application/toml;charset=utf-8,${encodeURIComponent(text)}`;
      Object.assign(document.createElement("a"), { href, download: name }).click();
    },
  },
  methods: {
    grouped(count) { return count.toLocaleString("en"); },
    copy(data) { return JSON.parse(JSON.stringify(data)); },
    // Every second piece is a word that a line must not end within, such as 1.2e-5 or --group.
    pieces(text) { return text.split(/(\S*[\d-]\S*)/); },
    look({ name }) { return this.panel.looks[this.panel.rules.indexOf(name)]; },
    share({ shares }, place) {
      const share = shares[this.frame][place];
      if (share > 99 && share < 100) return "over 99%";
      return `${share.toLocaleString("en", { maximumSignificantDigits: 2, roundingMode: "halfEven" })}%`;
    },
    across(round) { return `${(100 * round) / this.lastRound}%`; },
    lineClass({ name }) {
      return { line: true, baseline: name === this.panel.baseline, faded: this.pointedAt !== null && name !== this.pointedAt };
    },
    bars(side, group) {
      const weights = side.bars[this.frame].slice(...group.bars), each = 1 / weights.length;
      return weights.map((weight, place) => `M0 ${place * each}H${weight}v${0.85 * each}H0z`).join("");
    },
    pick(field) {
      if (field.reportValidity()) this.replication = field.value === "" ? null : +field.value;
    },
    watchLockIn({ name, locked }) {
      this.wantsLockIn = !locked.length;
      if (!locked.length) return;
      this.shown = name;
      this.replication = locked.find((number) => this.replication === null || number > this.replication) ?? locked[0];
      this.goTo(0);
      this.play();
    },
    goTo(frame) {
      this.pause();
      this.wantedFrame = frame;
    },
    pause() {
      clearTimeout(this.nextFrame);
      this.playing = false;
    },
    play() {
      if (this.frame === this.lastFrame) this.goTo(0);
      this.playing = true;
      this.$refs.weights.style.scrollMarginTop = `${this.$refs.player.offsetHeight}px`;
      this.$refs.weights.scrollIntoView({ block: "nearest" });
      this.advance();
    },
    // Each frame is timed from the last, so a busy machine slows the play and drops nothing.
    advance() {
      if (this.isCurrent && this.view) {
        this.wantedFrame = this.frame + Math.ceil(this.lastFrame / this.framesPlayed);
        this.playing = this.frame < this.lastFrame;
      }
      if (this.playing) this.nextFrame = setTimeout(this.advance, this.frameMilliseconds);
    },
  },
};
</script>
