import { getDocument, PDFWorker } from "pdfjs-dist/legacy/build/pdf.mjs";

/** The text of a PDF, page after page, until it passes `maxCharacters`. */
export async function pdfText(file, maxCharacters) {
  // Started from a blob, the worker inherits the page's Content-Security-Policy.
  const source = `import ${JSON.stringify(new URL(PDF_WORKER_FILE, import.meta.url))};`;
  const starter = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  const port = new Worker(starter, { type: "module" });
  const failed = new Promise((_, reject) => {
    port.onerror = () => reject(new Error("the PDF reader did not load. Reload the page."));
  });
  try {
    const task = getDocument({
      data: await file.arrayBuffer(),
      worker: new PDFWorker({ port }),
      cMapUrl: new URL("cmaps/", import.meta.url).href,
    });
    return await readPages(await Promise.race([task.promise, failed]), maxCharacters);
  } finally {
    port.terminate();
    URL.revokeObjectURL(starter);
  }
}

async function readPages(pdf, maxCharacters) {
  let text = "";
  for (let number = 1; number <= pdf.numPages && text.length <= maxCharacters; number++) {
    const { items } = await (await pdf.getPage(number)).getTextContent();
    text += `${items.map((item) => item.str + (item.hasEOL ? "\n" : "")).join("")}\n\n`;
  }
  return text;
}
