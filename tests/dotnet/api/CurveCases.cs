internal static class CurveCases
{
    [Case]
    public static void KeepsPointsAndDrawsTheChosenPanels()
    {
        Curves curves = new("$step^$");
        Parallel.For(0, 1000, step => curves.Add("_loss $\\no$", step, step == 5 ? double.NaN : 1.0 / (step + 1)));
        curves.Add("accuracy", 10, 0.5);
        IReadOnlyList<(double X, double Y)> before = curves["accuracy"];
        curves.Add("accuracy", 20, 0.75);
        Same(before, [(10, 0.5)]);
        Same(curves["accuracy"], [(10, 0.5), (20, 0.75)]);
        Equal(curves["_loss $\\no$"].Count, 1000);

        // An SVG has a group for each panel, and a comment for each text.
        curves.Plot("apart.svg");
        curves.Plot("together.svg", ["accuracy", "_loss $\\no$"]);
        string apart = File.ReadAllText("apart.svg"), together = File.ReadAllText("together.svg");
        That(apart.Contains("\"axes_2\"") && !together.Contains("\"axes_2\""));
        That(together.Contains("<!-- _loss $\\no$ -->") && together.Contains("<!-- $step^$ -->"));
    }

    [Case]
    public static void NamesMistakesAndKeepsTheEarlierFile()
    {
        Curves curves = new();
        File.WriteAllText("curves.typo", "earlier");
        Throws<InvalidOperationException>(() => curves.Plot("curves.png"), "nothing to plot");
        curves.Add("loss", 1, 2);
        Throws<KeyNotFoundException>(() => curves.Plot("curves.png", ["los"]), "\"los\"", "loss");
        Throws<ArgumentException>(() => curves.Plot("curves.typo"), "typo", "png");
        That(!File.Exists("curves.png") && File.ReadAllText("curves.typo") == "earlier");
    }
}
