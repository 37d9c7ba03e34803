import threading

import numpy as np

from scad.classifier.model import Classifier
from scad.classifier.session import Session


def test_two_lanes_run_on_weights_of_their_own_and_give_the_same(tiny_guard, monkeypatch):
    artifact, texts = tiny_guard.artifact, ["cold soup", "a nice film"]
    classifier = Classifier(artifact.folder, artifact.manifest.spec, "int8", "cpu", 2)
    alone, both_inside, used, run = classifier.logits(texts), threading.Barrier(2), [], Session.run

    def meet(session, *given):
        used.append(session)
        both_inside.wait(10)
        return run(session, *given)

    monkeypatch.setattr(Session, "run", meet)
    for logits in classifier.across_lanes(classifier.logits, [texts, texts]):
        np.testing.assert_array_equal(logits, alone)
    assert len(set(used)) == 2
