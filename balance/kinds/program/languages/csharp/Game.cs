// A game to start from: stay on a path while the wind blows. Put your own in its place.
class Path : Balance.Game
{
    double wind, x;
    int score;

    public override object Describe() => new
    {
        @params = new { wind = 0.3 }, actions = new[] { "none", "left", "right" }, observation = 1, step_seconds = 0.1,
    };

    public override void Reset(Balance.Json values) { wind = (double)values["wind"]; x = score = 0; }

    public override void Step(Balance.Json action)
    {
        x += new[] { 0, -0.1, 0.1 }[(int)action] + wind * (2 * Balance.Dice.Next() - 1);
        score += 1;
    }

    public override object State() => new { observation = new[] { x }, score, over = System.Math.Abs(x) > 1 };

    static void Main() => new Path().Serve();
}
