import { CircleAlert, Info } from "lucide-preact";

/** A boxed remark. `tone` is "info" or "error"; screen readers say an error at once. */
export function Callout({ tone = "info", title, actions, children }) {
  return (
    <div class={`callout ${tone}`} role={tone === "error" ? "alert" : undefined}>
      {tone === "error" ? <CircleAlert /> : <Info />}
      <div class="callout-body">
        {title && <strong>{title}</strong>}
        <div>{children}</div>
        {actions && <div class="row">{actions}</div>}
      </div>
    </div>
  );
}

/** Without a `total`, it shows only that something is going on. */
export function Progress({ label, loaded, total }) {
  if (!total) return <progress key="unknown" aria-label={label} />;
  return <progress key="known" aria-label={label} value={loaded} max={total} />;
}

export function Working({ children }) {
  return (
    <p class="working">
      <span class="spinner" />
      <span>{children}</span>
    </p>
  );
}

/** `facts` are [name, value] pairs; falsy ones are left out. */
export function Facts({ facts }) {
  return (
    <dl class="facts">
      {facts.filter(Boolean).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
