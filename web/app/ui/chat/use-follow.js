import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_END_PIXELS = 48;

/** Keeps the end of growing content in view, until the reader scrolls up. */
export function useFollow() {
  const scroller = useRef();
  const following = useSignal(true);

  useLayoutEffect(() => {
    const element = scroller.current;
    let lastTop = element.scrollTop;
    const noticeScrolling = () => {
      const { scrollTop, scrollHeight, clientHeight } = element;
      const toEnd = scrollHeight - clientHeight - scrollTop;
      // Content that shrinks also moves the view up, but leaves it at the end.
      if (scrollTop < lastTop && toEnd > 1) following.value = false;
      if (scrollTop > lastTop && toEnd < NEAR_END_PIXELS) following.value = true;
      lastTop = scrollTop;
    };
    const sizes = new ResizeObserver(() => {
      noticeScrolling();
      if (following.value) element.scrollTop = element.scrollHeight;
      lastTop = element.scrollTop;
    });
    sizes.observe(element);
    sizes.observe(element.firstElementChild);
    element.addEventListener("scroll", noticeScrolling);
    // A wheel announces itself before the view moves, and so before the next jump can undo that.
    const onWheel = ({ deltaY }) => {
      if (deltaY < 0 && element.scrollTop > 0) following.value = false;
    };
    element.addEventListener("wheel", onWheel, { passive: true });
    return () => sizes.disconnect();
  }, []);

  const jumpToEnd = () => {
    following.value = true;
    scroller.current.scrollTop = scroller.current.scrollHeight;
  };
  return { scroller, following, jumpToEnd };
}
