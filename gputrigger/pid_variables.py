"""Names that the simulated table for global identification and its training share, after appendix B of the thesis."""

HYPOTHESES = {"electron": "e", "muon": "mu", "pion": "pi", "kaon": "k", "proton": "p"}
_ACCEPTANCE = ("InAccSpd", "InAccPrs", "InAccBrem", "InAccEcal", "InAccHcal", "InAccMuon")
ENGINEERED_SUMS = {
    "CaloSumPIDmu": ("EcalPIDmu", "HcalPIDmu"),
    "CaloSumSpdPrsE": ("CaloSpdE", "CaloPrsE"),
    "SpdCaloChargedNeutral": ("CaloChargedSpd", "CaloNeutralSpd"),
    "SpdCaloChargedAcc": ("CaloChargedSpd", "InAccSpd"),
    "SpdCaloNeutralAcc": ("CaloNeutralSpd", "InAccSpd"),
    "RichUsedGas": ("RichUsedR1Gas", "RichUsedR2Gas"),
    "RichAboveSumKaPrThres": ("RichAboveKaThres", "RichAbovePrThres"),
    "RichAboveSumPiKaElMuThres": ("RichAbovePiThres", "RichAboveKaThres", "RichAboveElThres", "RichAboveMuThres"),
    "acc_cum_sum_3": _ACCEPTANCE[:4],
    "acc_cum_sum_5": _ACCEPTANCE,
}
ENGINEERED = (*ENGINEERED_SUMS, *(f"{kind}DLL{short}_LL" for kind in ("Comb", "Rich") for short in HYPOTHESES.values()))
# Each class's log-likelihood against the pion's. A ghost has no ring, and the tracking's odds of being one.
LIKELIHOODS = {name: f"CombDLL{short}" for name, short in HYPOTHESES.items()} | {
    "pion": "0",
    "ghost": "RichDLLbt + log(max(TrackGhostProbability, 1e-6) / max(1 - TrackGhostProbability, 1e-6))",
}
