def grade(criterion, text, context):
    met = "sorry" in text.lower()
    return {"met": met, "quote": "sorry" if met else ""}
