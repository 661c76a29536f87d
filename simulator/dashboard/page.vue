<template>
  <div class="dashboard" :class="{ dark }">
    <header>
      <h1>{{ panel.name }}</h1>
      <p class="description">{{ panel.description }}</p>
      <button @click="dark = !dark" :aria-pressed="String(dark)">Dark</button>
      <button class="primary-action" @click="save({ choice, count: ++saves })">Save as a scenario</button>
    </header>

    <form class="settings" aria-label="Settings" v-if="choice" @submit.prevent>
      <fieldset v-for="sliders in panel.sections">
        <legend>{{ sliders[0].heading }}</legend>
        <label class="slider" v-for="slider in sliders">
          <span>{{ slider.label }} = {{ +choice.sliders[slider.place].toPrecision(6) }}</span>
          <input type="range" :name="slider.path" :aria-label="slider.heading + ': ' + slider.label"
                 :min="slider.least" :max="slider.most" :step="slider.step" :value="choice.sliders[slider.place]"
                 @input="$set(choice.sliders, slider.place, +$event.target.value)">
        </label>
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
      <p class="note" v-if="panel.first_cell">Of the scenario's sweep, this starts from {{ panel.first_cell }}.</p>
    </form>

    <main :aria-busy="String(!isCurrent)">
      <p class="status" role="status">{{ status }}</p>
      <p class="problem" role="alert" v-if="problem">{{ problem }}</p>
      <div class="results" :class="{ outdated: !isCurrent }" v-if="view">
        <section class="finding" aria-label="Finding"><p v-for="sentence in view.findings">{{ sentence }}</p></section>

        <div class="player">
          <button class="primary-action" @click="playing ? pause() : play()" :title="playing ? 'Pause' : 'Play'"
            >{{ playing ? "❚❚" : "▶" }}</button>
          <button @click="goTo(frame + 1)" :disabled="frame === lastFrame">Step</button>
          <button @click="goTo(0)">Reset</button>
          <input type="range" aria-label="Round" :aria-valuetext="String(round)" min="0" :max="lastFrame" :value="frame"
                 @input="goTo(+$event.target.value)">
          <label>Replication
            <input type="number" placeholder="all" min="0" :max="choice.replications - 1" :value="replication"
                   @input="pick($event.target)">
          </label>
          <button @click="replication = null" :disabled="replication === null">All</button>
          <button @click="watchLockIn" :disabled="!lockingRule || !isCurrent"
            >{{ lockingRule ? "Watch one lock in" : "No replication locked in" }}</button>
        </div>
        <p class="extent">
          <strong>Round {{ grouped(round) }} of {{ grouped(lastRound) }}</strong>, with {{ view.extent }}.
          {{ view.standing[frame] }} {{ frame ? "" : "Press ▶ to watch the weights move." }}
        </p>

        <div class="plots">
          <section class="errors">
            <h2>Running error {{ isAlone ? `in replication ${latest.replication}` : "over all replications" }}</h2>
            <div class="plot">
              <span class="tick up" v-for="[top, label] in view.plot.errors" :style="{ top: top + '%' }">{{ label }}</span>
              <span class="tick along" v-for="[left, label] in view.plot.rounds" :style="{ left: left + '%' }"
                >{{ label }}</span>
              <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="Each rule's error by round">
                <rect class="attack" v-for="[x, width, strength] in view.plot.attacks" :x="x" :width="width" height="100"
                      :opacity="strength"/>
                <line class="grid" v-for="[y] in view.plot.errors" x2="100" :y1="y" :y2="y"/>
                <polygon class="band" :points="rule.band" :style="{ '--own': rule.colour }"/>
                <polyline v-for="each in view.rules" :points="each.line" :stroke-dasharray="each.dashes"
                          :class="lineClass(each)" :style="{ '--own': each.colour }"/>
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

          <section class="weights">
            <h2>{{ isAlone ? "Its" : "Mean" }} weights under {{ rule.label }}</h2>
            <div class="groups">
              <div class="group" v-for="(group, place) in view.groups">
                <p><strong>{{ group.name }}</strong> <span class="share">{{ rule.shares[frame][place] }}% of the weight</span>
                  <span class="note">{{ group.about }}</span></p>
                <svg :viewBox="`${weightRange[0]} 0 ${weightRange[1] - weightRange[0]} 1`" preserveAspectRatio="none"
                     aria-hidden="true">
                  <path :d="bars(group)" :style="{ '--own': group.colour }"/>
                  <line class="zero" y2="1"/><line class="exact" x1="1" x2="1" y2="1"/>
                </svg>
              </div>
            </div>
            <p class="note">
              Bars: voters. Dots: an equal share. Pick a rule in the table.
              <template v-if="weightRange[0] < 0">Left is negative.</template>
              <template v-if="rule.is_fitted">This rule keeps no weights: it is fitted anew to each round.</template>
              <template v-else-if="!rule.by_weight">These weights only describe the voters: this rule decides by more.</template>
            </p>
          </section>

          <div class="numbers">
            <table>
              <tr><th>Rule</th><th v-for="header in view.table.headers">{{ header }}</th></tr>
              <tr v-for="(each, place) in view.rules" @mouseenter="pointedAt = each.name" @mouseleave="pointedAt = null">
                <td><label>
                  <input type="radio" name="rule" title="Show its weights" :checked="each === rule" @change="wantedRule = each.name">
                  <svg aria-hidden="true"><polyline points="0,5 30,5" :stroke-dasharray="each.dashes" :class="lineClass(each)"
                                                    :style="{ '--own': each.colour }"/></svg>
                  <span class="name">{{ each.label }}</span>
                </label></td>
                <td v-for="[text, remark] in view.table.rows[place].map((field) => [field].flat())">
                  <span class="field">{{ text }}</span> <span class="note">{{ remark }}</span>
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
    const dark = matchMedia("(prefers-color-scheme: dark)").matches;
    return {
      dark, choice: null, replication: null, wantedRule: null, pointedAt: null, saves: 0, unsaved: "",
      frame: 0, playing: false, framesPlayed: 60, frameMilliseconds: 80, dragMilliseconds: 150,
    };
  },
  created() {
    this.choice = JSON.parse(JSON.stringify(this.panel.start));
  },
  computed: {
    request() { return JSON.stringify({ choice: this.choice, replication: this.replication }); },
    latest() { return JSON.parse(this.answer) || {}; },
    view() { return this.latest.view; },
    isCurrent() { return this.request === JSON.stringify({ choice: this.latest.choice, replication: this.latest.replication }); },
    isAlone() { return this.latest.replication !== null; },
    problem() { return this.unsaved || (this.isCurrent && this.latest.problem); },
    status() {
      if (!this.isCurrent) return "Running…";
      return this.view && !this.view.is_final ? "Sampling rare errors. Until then, the intervals are wide." : "";
    },
    lastFrame() { return this.view.rounds.length - 1; },
    lastRound() { return this.view.rounds[this.lastFrame]; },
    round() { return this.view.rounds[this.frame]; },
    rule() {
      const rules = this.view.rules;
      return rules.find((each) => each.name === this.wantedRule) || rules[1] || rules[0];
    },
    lockingRule() {
      const most = this.view.rules.reduce((first, second) => (second.locked.length > first.locked.length ? second : first));
      return [this.wantedRule ? this.rule : most, most].find((each) => each.locked.length);
    },
    weightRange() {
      const widened = ([low, high], weight) => [Math.min(low, weight), Math.max(high, weight)];
      return this.rule.weights.flat().reduce(widened, [0, 1.5]);
    },
  },
  watch: {
    request() {
      if (this.replication >= this.choice.replications) this.replication = null;
      this.unsaved = "";
      clearTimeout(this.asking);
      this.asking = setTimeout(() => this.ask(JSON.parse(this.request)), this.dragMilliseconds);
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
    across(round) { return `${(100 * round) / this.lastRound}%`; },
    lineClass({ name }) {
      return { line: true, baseline: name === this.panel.baseline, faded: this.pointedAt !== null && name !== this.pointedAt };
    },
    bars(group) {
      const weights = this.rule.weights[this.frame].slice(...group.bars), each = 1 / weights.length;
      return weights.map((weight, place) => `M0 ${place * each}H${weight}v${0.85 * each}H0z`).join("");
    },
    pick(field) {
      if (field.reportValidity()) this.replication = field.value === "" ? null : +field.value;
    },
    watchLockIn() {
      const { name, locked } = this.lockingRule;
      this.wantedRule = name;
      this.replication = locked.find((number) => this.replication === null || number > this.replication) ?? locked[0];
      this.goTo(0);
      this.play();
    },
    goTo(frame) {
      this.pause();
      this.frame = frame;
    },
    pause() {
      clearTimeout(this.nextFrame);
      this.playing = false;
    },
    play() {
      if (this.frame === this.lastFrame) this.goTo(0);
      this.playing = true;
      this.advance();
    },
    // Each frame is timed from the last, so a busy machine slows the play and drops nothing.
    advance() {
      if (this.isCurrent && this.view) {
        this.frame = Math.min(this.frame + Math.ceil(this.lastFrame / this.framesPlayed), this.lastFrame);
        this.playing = this.frame < this.lastFrame;
      }
      if (this.playing) this.nextFrame = setTimeout(this.advance, this.frameMilliseconds);
    },
  },
};
</script>
