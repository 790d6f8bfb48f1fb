from pathlib import Path

from mlflow.artifacts import download_artifacts

from visitscore_contracts.home import home
from visitscore_trainer.cli import main
from visitscore_trainer.registry.runs import open_registry


def test_train_logs_the_report_and_keeps_a_copy_unless_told_not_to(clinic_study, capsys):
    train = ["train", str(clinic_study), "--only", "cure"]
    assert main(train) == main([*train, "--no-report"]) == 0

    [copy] = (home() / "reports").iterdir()
    assert str(copy) in capsys.readouterr().out
    first, second = (
        Path(download_artifacts(str(source).removesuffix("/model")), "report.html")
        for source in (open_registry().version("demo-cure", number).source for number in "12")
    )
    assert first.read_bytes() == copy.read_bytes()
    assert not second.exists()
