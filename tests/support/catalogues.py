"""Small ONIX, MARC, EPUB and workbook files."""

import io
import re
import zipfile

import pymarc
from openpyxl import Workbook

from imagine.books.onix import SHORT_TAGS


def element(name, *content, **attributes):
    stated = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{stated}>{''.join(content)}</{name}>"


def composite(name, *content, **values):
    return element(name, *(element(tag, text) for tag, text in values.items()), *content)


def product3(*detail, title="Emma", blocks="", kind="03", reference="r1"):
    named = composite("TitleDetail", composite("TitleElement", TitleElementLevel="01", TitleText=title), TitleType="01")
    described = element("DescriptiveDetail", named if title else "", *detail) if title or detail else ""
    return composite("Product", described, blocks, RecordReference=reference, NotificationType=kind)


def product2(*content, title="Emma", reference="r1"):
    named = composite("Title", TitleType="01", TitleText=title)
    return composite("Product", named, *content, RecordReference=reference, NotificationType="03")


def onix(*products, short=False):
    text = element("ONIXMessage", "\n", "\n".join(products), "\n")

    def short_tag(found):
        is_composite = found[2] == "MainSubject" and "<MainSubjectSchemeIdentifier>" in text
        return found[1] + (found[2].lower() if is_composite else SHORT_TAGS.get(found[2], found[2].lower()))

    return re.sub(r"(</?)([A-Z]\w+)", short_tag, text) if short else text


def marc(*lines, leader="00000nam a2200000 i 4500"):
    """From lines such as "245 10 $aEmma"."""
    record = pymarc.Record()
    record.leader = pymarc.Leader(leader)
    for line in lines:
        if line < "010":
            record.add_field(pymarc.Field(line[:3], data=line[4:]))
        else:
            subfields = [pymarc.Subfield(part[0], part[1:]) for part in line.split("$")[1:]]
            record.add_field(pymarc.Field(line[:3], pymarc.Indicators(*line[4:6]), subfields))
    return record


MARC_FILES = {
    ".mrc": lambda records: b"".join(record.as_marc() for record in records),
    ".mrk": lambda records: "\n".join(map(str, records)).replace("\n", "\r\n").encode(),
    ".xml": lambda records: b"<collection>%s</collection>" % b"\n".join(map(pymarc.record_to_xml, records)),
}


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def package(metadata, rest=""):
    namespaces = 'xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:opf="o"'
    return f"<package {namespaces}><metadata>{metadata}</metadata>{rest}</package>"


def epub(metadata, rest="", files=()):
    container = '<container><rootfiles><rootfile full-path="OPS/book.opf"/></rootfiles></container>'
    return zipped({"META-INF/container.xml": container, "OPS/book.opf": package(metadata, rest), **dict(files)})


def xlsx(**sheets):
    workbook = Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(data := io.BytesIO())
    return data.getvalue()


def ods(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    grid = "".join(element("table:table-row", *map(cell.format, row)) for row in rows)
    body = f'<office:body><office:spreadsheet><table:table table:name="A/B">{grid}</table:table></office:spreadsheet></office:body>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": element("office:document-content", body),
        }
    )
