import { ChevronDown, Grid3x3, PanelLeft, SlidersHorizontal } from "lucide-preact";
import { useApp } from "../context.js";
import { IconButton } from "../parts/buttons.jsx";

const PHASE_WORDS = {
  idle: "not started",
  loading: "loading",
  paused: "paused",
  ready: "ready",
  failed: "did not load",
};

export function Header() {
  const { picker, session, view } = useApp();
  const model = session.model.value;
  const phase = session.phase.value;
  const openSettings = () => {
    view.settingsOpen.value = true;
  };
  return (
    <header class="header">
      <SideToggle side={view.sidebar} icon={PanelLeft} label="Chats" />
      <button
        type="button"
        class="model-button"
        title="Choose a model"
        onClick={() => picker.open()}
      >
        {model && <span class={`dot ${phase}`} />}
        <span class="ellipsis">{model?.name ?? "Choose a model"}</span>
        {model && <span class="spoken">{`, ${PHASE_WORDS[phase]}. Change model`}</span>}
        <ChevronDown />
      </button>
      <IconButton icon={SlidersHorizontal} label="Settings" onClick={openSettings} />
      <SideToggle side={view.panel} icon={Grid3x3} label="Inside the model" />
    </header>
  );
}

function SideToggle({ side, ...rest }) {
  return <IconButton {...rest} aria-expanded={side.isOpen.value} onClick={() => side.toggle()} />;
}
