namespace KerasCompat;

/// <summary>An optimizer: a name such as <c>"adam"</c>, or one of <see cref="Optimizers"/>.</summary>
public sealed class Optimizer : Configurable
{
    private Optimizer()
    {
    }

    /// <summary>The current rate. It can be set unless it follows a schedule.</summary>
    public double LearningRate
    {
        get => Get<double>("learning_rate");
        set => Set("learning_rate", value);
    }

    /// <summary>The number of updates so far.</summary>
    public long Iterations => Get<long>("iterations");

    /// <summary>Its state, such as the moments.</summary>
    public IReadOnlyList<Variable> Variables => Get<Variable[]>("variables");

    private protected override string Family => "optimizers";

    /// <summary>A new optimizer of this name, with its defaults.</summary>
    public static implicit operator Optimizer(string name) => Py.Call<Optimizer>("kc.optimizers.get", Arguments.Required(name));

    /// <summary>Makes its state for these variables. It is needed only if the first <see cref="Apply"/> has just some of them.</summary>
    public void Build(IReadOnlyList<Variable> variables) => Py.Call("models.exclusively", this, "build", Arguments.Required(variables));

    /// <summary>Updates each variable by its gradient. One whose gradient is null is left alone.</summary>
    public void Apply(IReadOnlyList<Tensor?> gradients, IReadOnlyList<Variable> variables) =>
        Py.CallUnrecorded<Nothing>("parts.apply_gradients", [this, Arguments.Required(gradients), Arguments.Required(variables)]);

    /// <summary>The loss to differentiate: scaled up if this is a LossScaleOptimizer, and otherwise as it is.</summary>
    public Tensor ScaleLoss(Tensor loss) => Invoke<Tensor>("scale_loss", ("loss", Arguments.Required(loss)));

    /// <summary>Spares the variables whose names match these patterns from weight decay. It must come before the first update.</summary>
    public void ExcludeFromWeightDecay(params IReadOnlyList<string> names) => Invoke<Nothing>("exclude_from_weight_decay", ("var_names", names));
}
