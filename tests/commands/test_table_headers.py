"""A first line of text that looks like its rows is asked about, and an ordinary header never is."""

import pytest

# Lines are separated by semicolons.
NO_HEADER = [
    "ann@x.org,Ann;bo@y.org,Bo;cy@z.org,Cy",
    "ann@x.org,Ann;bo77@y.org,Bo;cy@z.org,Cy",
    "ann@x.org,Ann;none,Bo;cy@z.org,Cy;di@z.org,Di",
    "Home,https://a.org/;Shop,https://a.org/p/12;Blog,https://a.org/b",
    "Ann,Oslo;Bo,Bern;Cy,Oslo",
    "Ann,Oslo;Bo,Bern;Cy, oslo",
    "AB-12,Ann;CD-345,Bo;EF-6,Cy",
    "a.pdf,Ann;report.pdf,Bo;c.docx,Cy",
    "example.org;python.org;foo.com",
    "/etc/hosts,Ann;/var/log,Bo;/tmp,Cy",
    "@ann,Ann;@bo,Bo",
    "Ann,+44 20 7946 0000;Bo,+44 20 7946 0001;Cy,+1 555 0100",
    "ann@x.org,Ann,big;bo@y.org,Bo,12;cy@z.org,Cy,small",
    "Ann,12 High St;Bo,4 Low Rd;Cy,77 Elm Way",
    "ann@x.org;ann@x.org;bo@x.org",
]
HEADER = [
    "name,city;Ann,Oslo;Bo,Oslo",
    "name,address1,address2;Ann,12 High St,Flat 3;Bo,4 Low Rd,Unit 9",
    "Name,Address 1;Ann,12 High St;Bo,4 Low Rd",
    "file,sha256;a,ab12ff;b,9c0de1",
    "name,phone1;Ann,555-0100-1;Bo,555-0101-2",
    "name,type;id,key;name,text;city,text;born,date;age,number;note,text",
    "ID,NAME;AB,ANN;CD,BO",
    "Country,ISO;Norway,NOR;Germany,DEU;France,FRA",
    "Country,CC;Norway,NO;Germany,DE;France,FR",
    "user.name,user.site;Ann,example.org;Bo,python.org",
    "Name,Q1,Q2;Ann,yes,no;Bo,no,no",
    "Name,Q1,Q2;Ann,A1,B2;Bo,A2,B1",
    "Name,Vegan,Paid;Ann,Vegan,Paid;Bo,,Paid;Cy,Vegan,",
    "name,city;Ann,Oslo;name,city;Bo,Bern",
    "Name,Yes/No;Ann,Yes;Bo,No",
    "Time,Room 1,Room 2;Morning,Year 7,Year 8;Noon,Year 9,Year 7",
    "Name,Contact @ work;Ann,a@x.org;Bo,b@x.org",
]


def read(agent, folder, lines, **more):
    (folder / "t.csv").write_text(lines.replace(";", "\n"))
    return agent.run("table.read", {"path": "t.csv"} | more)


@pytest.mark.parametrize("lines", NO_HEADER)
def test_a_first_line_that_looks_like_a_row_is_asked_about(agent, folder, lines):
    result = read(agent, folder, lines)
    assert result.status == "waiting" and "which line names the columns" in result.error
    assert len(read(agent, folder, lines, header_row=0).outputs["rows"]) == lines.count(";") + 1


@pytest.mark.parametrize("lines", HEADER)
def test_an_ordinary_header_is_taken_unasked(agent, folder, lines):
    assert [*read(agent, folder, lines).check().outputs["rows"][0]] == lines.split(";")[0].split(",")
