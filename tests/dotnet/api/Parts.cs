using System.Text.Json.Nodes;

/// <summary>A case that only the slow suite runs.</summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class SlowAttribute : Attribute;

/// <summary>What the cases on parts share.</summary>
internal static class Parts
{
    public static readonly CustomObjects Known = new()
    {
        { nameof(MinimalGru), config => new MinimalGru((int)config["units"]!) },
        { nameof(Lion), config => new Lion(1, (double)config["beta"]!) },
        { nameof(Quantile), config => new Quantile((double)config["share"]!) },
        { nameof(Warmup), config => new Warmup((int)config["steps"]!) },
    };

    /// <summary>The warnings that the action gives.</summary>
    public static string Warnings(Action action)
    {
        using StringWriter warnings = new();
        (TextWriter earlier, KerasRuntime.ErrorOutput) = (KerasRuntime.ErrorOutput, warnings);
        try
        {
            action();
        }
        finally
        {
            KerasRuntime.ErrorOutput = earlier;
        }

        return warnings.ToString();
    }

    public static void Warns(Action action, params string[] words)
    {
        string warnings = Warnings(action);
        That(words.All(warnings.Contains), $"the warnings have [{string.Join(", ", words)}]: {warnings}");
    }

    public static void Quietly(Action action) => Equal(Warnings(action), "");

    public static Model Reloaded(Model model, CustomObjects? known = null, string name = "model.keras")
    {
        string path = Scratch(name);
        model.Save(path);
        return Model.Load(path, known);
    }

    /// <summary>A loaded copy trains on exactly as the model does, and nothing warns. Returns the copy.</summary>
    public static Model Resumes(Model model, CustomObjects known, Data x, Data? y = null, string name = "model.keras")
    {
        Model loaded = null!;
        Quietly(() => loaded = Reloaded(model, known, name));
        Same(loaded.TrainOnBatch(x, y), model.TrainOnBatch(x, y));
        Same(loaded.GetWeights(), model.GetWeights());
        return loaded;
    }

    public static JsonObject With(this JsonObject config, string key, JsonNode value)
    {
        config[key] = value;
        return config;
    }

    /// <summary>A gated cell with two states, whose output is wider than either.</summary>
    public sealed class MinimalGru(int units) : RecurrentCell([units, 1])
    {
        private readonly Layer gate = Layers.Dense(units, activation: "sigmoid");
        private Variable? kernel;

        public override JsonObject GetConfig() => base.GetConfig().With("units", units);

        protected override void Build(Shape inputShape) => kernel = AddWeight((inputShape[^1], units));

        protected override (Tensor Output, IReadOnlyList<Tensor> States) Step(Tensor input, IReadOnlyList<Tensor> states, bool training)
        {
            Tensor open = gate.Apply(Ops.Concatenate([input, states[0]], axis: -1));
            Tensor state = (open * Ops.Tanh(Ops.Matmul(input, kernel!))) + ((1 - open) * states[0]), clock = states[1] + 0.1;
            return (Ops.Concatenate([state, clock], axis: -1), [state, clock]);
        }
    }

    /// <summary>After Chen and others (2023), with a soft sign, and with steps that shrink.</summary>
    public sealed class Lion(LearningRate rate, double beta, double? clipnorm = null) : Optimizer(rate, clipnorm: clipnorm)
    {
        private readonly Dictionary<Variable, Variable> momenta = [];

        public override JsonObject GetConfig() => base.GetConfig().With("beta", beta);

        protected override void BuildState(IReadOnlyList<Variable> variables)
        {
            foreach (Variable variable in variables)
            {
                momenta[variable] = AddVariable("momentum", like: variable);
            }
        }

        protected override void UpdateStep(Tensor gradient, Variable variable, Tensor learningRate)
        {
            Variable momentum = momenta[variable];
            variable.AssignSub(learningRate * Ops.Tanh(momentum + gradient) / Ops.Sqrt(Step + 1));
            momentum.Assign((beta * momentum) + ((1 - beta) * gradient));
        }
    }

    public sealed class Quantile(double share, string? reduction = null) : Loss(reduction: reduction)
    {
        public override JsonObject GetConfig() => base.GetConfig().With("share", share);

        protected override Tensor Call(Tensor yTrue, Tensor yPred) =>
            Ops.Mean(Ops.Maximum(share * (yTrue - yPred), (1 - share) * (yPred - yTrue)), axis: -1);
    }

    public sealed class Warmup(int steps) : Schedule
    {
        public override JsonObject GetConfig() => base.GetConfig().With("steps", steps);

        protected override Tensor Call(Tensor step) => 0.1 * Ops.Minimum((step + 1) / steps, 1);
    }
}
