//! Writes a one-page PDF.

pub(super) const TITLE: &str = "A test document from the fake server";

pub(super) fn render(lines: impl IntoIterator<Item = String>) -> Vec<u8> {
    let shown: String = lines.into_iter().map(|line| format!("({}) Tj T*\n", escape(&line))).collect();
    let content = format!("BT /F1 12 Tf 18 TL 72 770 Td\n({TITLE}) Tj T*\n{shown}ET");
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R \
         /Resources << /Font << /F1 5 0 R >> >> >>",
        &format!("<< /Length {} >>\nstream\n{content}\nendstream", content.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ];

    let size = objects.len() + 1;
    let mut pdf = String::from("%PDF-1.4\n");
    let mut xref = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        xref += &format!("{:010} 00000 n \n", pdf.len());
        pdf += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{pdf}{xref}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", pdf.len()).into()
}

/// A built-in font has little beyond ASCII, so the rest is shown as `?`.
fn escape(text: &str) -> String {
    text.replace(|character| !matches!(character, ' '..='~'), "?")
        .replace('\\', r"\\")
        .replace('(', r"\(")
        .replace(')', r"\)")
}
