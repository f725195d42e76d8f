import pytest

from flowplan.documents.findings import read_findings

REVIEW = """\
# Review

## Summary
- F1 (major) a.py:3: is the one that matters

## Findings
| F1 | critical | src/café.py:3 | In an overview |
### Critical
### F1 (critical) src/café.py:3: Loses data
````python
```
### F9 (minor) a.py:1: Quoted
````
### **F2** [High] `./b c.py:10-12` - Slow
F1 makes it worse.

**F3 (minor) a.py:1: Bold**

## Fixed
### F7 (major) a.py:1: Old
"""


@pytest.mark.parametrize(
    "text",
    [
        REVIEW,
        REVIEW.replace("\n", " \r\n").replace(" F", "\xa0F"),
        REVIEW.replace("\n#", "\n \x1b[1m#"),
    ],
)
def test_findings_are_read_as_reviewers_write_them(text):
    findings, complaints = read_findings(text)
    assert [str(finding) for finding in findings] == [
        "F1 (critical) src/café.py:3: Loses data",
        "F2 (major) b c.py:10: Slow",
        "F3 (minor) a.py:1: Bold",
    ]
    assert "Quoted" in findings[0].body and "worse" in findings[1].body and complaints == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("### F1 (major) a.py: No line", "cannot be read"),
        ("### F1 a.py:1: No severity", "cannot be read"),
        ("### 1. Critical, a.py:1: No id", "has no id"),
        ("### F1 (major) a.py:1: A\n### F1 (major) a.py:2: B", "Two findings"),
        ("```\n### F1 (critical) a.py:1: Hidden", "never closed"),
    ],
)
def test_a_finding_is_never_silently_lost(text, complaint):
    assert complaint in read_findings(text)[1][0]
