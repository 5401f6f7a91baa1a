package spreadsheet

import (
	"errors"
	"io"
	"slices"
)

// Workbook is an open .xlsx file.
//
// Its sheets are streamed here and not by excelize, which keeps 40 bytes in memory for every distinct string,
// takes a damaged sheet for a shorter one, and does not say whether a cell was stored as a number.
// The links between parts are followed here too. excelize does not tell which part holds a sheet, misses
// one whose name differs in letter case, and reads every text as empty if the table of strings has another name.
type Workbook struct {
	Sheets []Sheet

	parts   parts
	strings *sharedStrings
	formats numberFormats
}

// Sheet is one tab of a workbook.
type Sheet struct {
	Name   string
	Hidden bool
	Rows   Rows
}

// OpenWorkbook reads a workbook's table of contents. Close it afterwards.
func OpenWorkbook(file *io.SectionReader) (*Workbook, error) {
	parts, err := openParts(file)
	if err != nil {
		return nil, err
	}
	links, err := parts.linksFrom("/")
	if err != nil {
		return nil, err
	}
	main := slices.IndexFunc(links, func(l link) bool { return l.Type == "officeDocument" })
	if main < 0 {
		return nil, errors.New("it names no main document")
	}
	w := &Workbook{parts: parts, strings: new(sharedStrings)}
	if err := w.readContents(links[main].Target); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Close removes the workbook's temporary file.
func (w *Workbook) Close() error { return w.strings.close() }

func (w *Workbook) readContents(part string) error {
	var book struct {
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			Link  string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := w.parts.unmarshal(part, &book); err != nil {
		return err
	}
	links, err := w.parts.linksFrom(part)
	if err != nil {
		return err
	}
	worksheets := map[string]string{}
	for _, link := range links {
		switch link.Type {
		case "worksheet":
			worksheets[link.ID] = link.Target
		case "styles":
			err = w.readStyles(link.Target)
		case "sharedStrings":
			err = w.parts.decode(link.Target, w.strings.load)
		}
		if err != nil {
			return err
		}
	}
	for _, sheet := range book.Sheets {
		if part, ok := worksheets[sheet.Link]; ok {
			hidden := sheet.State == "hidden" || sheet.State == "veryHidden"
			w.Sheets = append(w.Sheets, Sheet{Name: sheet.Name, Hidden: hidden, Rows: w.rows(part)})
		}
	}
	return nil
}

func (w *Workbook) readStyles(part string) (err error) {
	var styles styleSheet
	if err := w.parts.unmarshal(part, &styles); err != nil {
		return err
	}
	w.formats, err = newNumberFormats(styles)
	return err
}
