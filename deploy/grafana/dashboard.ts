// Builds dashboards/wavemill.json. `npm run dashboard` writes it.
import * as common from '@grafana/grafana-foundation-sdk/common';
import * as grafana from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder } from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder as StatBuilder } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as GraphBuilder } from '@grafana/grafana-foundation-sdk/timeseries';
import { HEADLINES, type Panel, SECTIONS } from './panels.js';

const DATASOURCE = { type: 'prometheus', uid: '${datasource}' };
const GRID_WIDTH = 24;

const targets = ({ queries }: Panel) =>
  Object.entries(queries).map(([legend, query], i) =>
    new DataqueryBuilder().datasource(DATASOURCE).refId('ABCD'[i]!).expr(query).legendFormat(legend),
  );

function headline(panel: Panel): StatBuilder {
  return new StatBuilder()
    .targets(targets(panel).map((target) => target.instant()))
    .span(GRID_WIDTH / HEADLINES.length)
    .height(4)
    .graphMode(common.BigValueGraphMode.None)
    .colorMode(common.BigValueColorMode.None)
    .textMode(panel.named ? common.BigValueTextMode.Name : common.BigValueTextMode.Value)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']));
}

function graph(panel: Panel): GraphBuilder {
  const stacking = panel.stacked ? common.StackingMode.Normal : common.StackingMode.None;
  const builder = new GraphBuilder()
    .targets(targets(panel).map((target) => target.range()))
    .span(GRID_WIDTH / 3)
    .height(8)
    .min(0)
    .fillOpacity(panel.stacked ? 40 : 5)
    .showPoints(common.VisibilityMode.Never)
    .stacking(new common.StackingConfigBuilder().mode(stacking).group('A'))
    .legend(new common.VizLegendOptionsBuilder().showLegend(true).displayMode(common.LegendDisplayMode.List))
    .tooltip(
      new common.VizTooltipOptionsBuilder().mode(common.TooltipDisplayMode.Multi).sort(common.SortOrder.Descending),
    );
  return panel.max === undefined ? builder : builder.axisSoftMax(panel.max);
}

const choice = (label: string, series: string) =>
  new grafana.QueryVariableBuilder(label)
    .datasource(DATASOURCE)
    .query(`label_values(${series}, ${label})`)
    .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
    .sort(grafana.VariableSort.NaturalAsc)
    .multi(true)
    .includeAll(true)
    .allValue('.*')
    .current({ text: 'All', value: '$__all' });

export function buildDashboard(): grafana.Dashboard {
  const dashboard = new grafana.DashboardBuilder('wavemill')
    .uid('wavemill')
    .refresh('10s')
    .time({ from: 'now-1h', to: 'now' })
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .withVariable(new grafana.DatasourceVariableBuilder('datasource').type('prometheus'))
    .withVariable(choice('run', 'wavemill_running'))
    .withVariable(choice('task', 'wavemill_running{run=~"$run"}'));

  let id = 0;
  function add(panel: Panel, builder: StatBuilder | GraphBuilder): void {
    builder.id(++id).title(panel.title).unit(panel.unit).noValue('none').datasource(DATASOURCE);
    dashboard.withPanel(panel.description ? builder.description(panel.description) : builder);
  }
  for (const panel of HEADLINES) add(panel, headline(panel));
  for (const [title, panels] of Object.entries(SECTIONS)) {
    dashboard.withRow(new grafana.RowBuilder(title).id(++id));
    for (const panel of panels) add(panel, graph(panel));
  }
  return dashboard.build();
}
